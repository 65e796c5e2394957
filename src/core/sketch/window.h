// The union of a queue of sketches, in bounded memory and a bounded number of merges a row.
//
// A union cannot forget, so the older rows are held in a SuffixUnion, which can. Newer rows wait
// as they came, with their union beside them, until the first of them is to leave or they fill
// their share of the memory. Then the SuffixUnion is built again, with them in it.
//
// A coarse row must stop coarsening the result when it leaves. So rows with different parameters
// never meet before total(): each set of parameters has a lane of its own.
#pragma once

#include "core/sketch/sketch.h"

namespace hll {

class Window {
 public:
  // Memory stays near the limit, unless that is under some 40 bytes a register or list item.
  Window(Arena* arena, size_t memory_limit) : arena_(arena), memory_limit_(memory_limit) {}

  // The row may be absent.
  Status push(const View& row);
  // The queue must not be empty.
  void pop();

  // Merges every row of the queue into `result`.
  Status total(Sketch* result) const;

 private:
  struct Lane;

  Lane& lane_for(const View& row);
  size_t room_for_copies() const;
  void compact_if_full();

  Arena* arena_;
  size_t memory_limit_;
  Lane* lanes_ = nullptr;
  size_t lane_count_ = 0;
  // The queue holds the rows numbered [oldest_, end_).
  uint64_t oldest_ = 0;
  uint64_t end_ = 0;
};

}  // namespace hll
