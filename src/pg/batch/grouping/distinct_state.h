// The values that one group has had so far, for count(DISTINCT).
//
// A Grouper spills whole groups, which does not help with one that is too large by itself. Such a
// group moves its members to files, split by their hash, and counts each file at the end.
#pragma once

#include "core/exact/exact_set.h"

#include "pg/batch/grouping/spill.h"

namespace hll::pg {

// The files of all groups of one measure.
class Overflows {
 public:
  explicit Overflows(size_t memory_limit) : memory_limit_(memory_limit) {}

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
  void keep_within_limit(Overflows* overflows) {
    if (unlikely(members.memory() > overflows->memory_limit())) move_to_files(overflows);
  }

  // The bytes of a state that has files are good only in this process, and for one merge.
  void write(StringInfo out);
  void merge(Bytes written, Overflows* overflows);

  // No member may be added afterwards.
  int64 count(Overflows* overflows);

 private:
  void move_to_files(Overflows* overflows);

  Spill* files_ = nullptr;
  int64 count_in_files_ = 0;
};

}  // namespace hll::pg
