// The union of a queue of sketches, at a constant number of merges per row.
//
// A union cannot forget, so the queue is two stacks. Each slot of the front holds the union of its
// row and all later front rows; slots of the back hold single rows, whose union is kept beside
// them. When the front runs out, the back is accumulated backwards and becomes the front.
//
// Rows that arrive when memory is short are only merged into an overflow sketch. Once the oldest
// row is among those, pop() fails and the caller must start over with the rows that remain.
#pragma once

#include "core/sketch.h"

namespace hll {

class Window {
 public:
  Window(Arena* arena, size_t memory_limit)
      : arena_(arena), memory_limit_(memory_limit), back_(arena), overflow_(arena) {}

  // The row may be absent.
  Status push(const View& row);
  Status pop(bool* popped);

  // Merges every row of the queue into `result`.
  Status total(Sketch* result) const;

 private:
  Sketch& slot(size_t position) const { return slots_[position & (capacity_ - 1)]; }
  void grow();

  Arena* arena_;
  size_t memory_limit_;
  size_t slot_bytes_ = 0;  // What any slot may grow to.
  Sketch* slots_ = nullptr;
  size_t capacity_ = 0;
  // Positions in the ring: the front is [oldest_, split_), and the back [split_, end_).
  size_t oldest_ = 0;
  size_t split_ = 0;
  size_t end_ = 0;
  Sketch back_;
  Sketch overflow_;
  bool overflowing_ = false;
};

}  // namespace hll
