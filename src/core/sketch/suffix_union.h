// The union of a run of rows, from which the oldest can be taken out again.
//
// Rows go in from the newest to the oldest, and each records only what it changed, so that the
// change can be undone. Few rows exceed all later ones at a register: about ln N of N, and never
// more than it has values. So the records stay small however long the run is.
#pragma once

#include "core/base/record_stack.h"
#include "core/sketch/view.h"

namespace hll {

class SuffixUnion {
 public:
  using Record = RecordStack::Record;

  SuffixUnion(Arena* arena, const Params& params) : arena_(arena), params_(params), undo_(arena) {}

  // Adds a row that is older than all others. While the records take less than `room`, a row of
  // registers is recorded by a copy of them all, which is quicker.
  void prepend(const Record& row, size_t room);

  // Takes out the row with this number, which must be older than all others.
  void remove(uint64_t row);

  // Takes out all rows, oldest first, and pushes what mattered of each. Only an empty union takes
  // rows again.
  void unwind(RecordStack* rows);

  View view() const;
  size_t memory() const { return undo_.memory(); }
  void clear();

 private:
  size_t registers_size() const { return params_.registers(); }
  bool try_to_list(const Record& row);
  void reserve_items(size_t count);
  uint32_t* slot_of(const uint8_t* item) const;
  void promote(const Record& row);
  void raise_by_registers(const Record& row, size_t room);
  void raise_by_parts(const Record& row);
  void undo_oldest();
  void release_items();

  Arena* arena_;
  Params params_;
  // For a list, the items that a row added. For registers, the values that it replaced; a record
  // of registers without bytes marks the row that ended the list.
  RecordStack undo_;

  // The distinct items, newest first, and a hash table of their positions counted from 1.
  uint8_t* items_ = nullptr;
  uint32_t* slots_ = nullptr;
  size_t count_ = 0;
  size_t capacity_ = 0;

  uint8_t* registers_ = nullptr;  // Null while the union is a list.
};

}  // namespace hll
