// The values that one group has had so far, for count(DISTINCT).
//
// A Grouper spills whole groups, which does not help with one that is too large by itself. Such a
// group moves its members to files, split by their hash, and counts each file at the end.
#pragma once

#include "core/exact/exact_set.h"

#include "pg/batch/grouping/spill.h"

namespace hll::pg {

// However large work_mem is, no more members stay in memory. A list of them has 32-bit offsets, and
// a group is written out as one string.
constexpr size_t kMostMemberBytes = size_t{256} << 20U;

// The files of all groups of one measure.
class MemberFiles {
 public:
  explicit MemberFiles(size_t memory_limit) : memory_limit_(memory_limit) {}

  size_t memory_limit() const { return memory_limit_; }
  void lift_limit() { memory_limit_ = SIZE_MAX; }
  Spill* add();
  void clear();
  size_t disk_bytes() const;

 private:
  MemoryContext context_ = CurrentMemoryContext;
  size_t memory_limit_;
  List* spills_ = NIL;
  size_t earlier_disk_bytes_ = 0;
};

class DistinctState {
 public:
  explicit DistinctState(Arena* arena) : members(arena) {}

  SetPart members;

  // After the members have grown.
  void keep_within_limit(MemberFiles* all_files) {
    if (unlikely(members.memory() > all_files->memory_limit())) move_to_files(all_files);
  }

  // The bytes of a state that has files are good only in this process, and for one merge.
  void write(StringInfo out);
  void merge(Bytes written, MemberFiles* all_files);

  // No member may be added afterwards.
  int64 count(MemberFiles* all_files);

 private:
  void move_to_files(MemberFiles* all_files);

  Spill* files_ = nullptr;
  int64 count_in_files_ = 0;
};

}  // namespace hll::pg
