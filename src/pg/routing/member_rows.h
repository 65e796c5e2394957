// Turns each of a roll-up's rows into one for each member of its exact set, so that the set can
// stand for the column that it was made from.
#pragma once

#include "pg/batch/rows/batch.h"
#include "pg/values/set_members.h"

namespace hll::pg {

class MemberRows {
 public:
  // `shape` is that of the scan's rows, for a Route that lists members.
  explicit MemberRows(TupleDesc shape);

  // Takes rows that have a stored set in the member's place. They must last until next() is false.
  void start(const Batch& rows);
  // False at the end of those rows. The batch lasts until the next call.
  bool next(Batch* batch);

 private:
  void open_row();
  // Adds members of the open row to the batch, and returns whether that has room for more.
  bool add_members();
  void repeat_other_columns(int first, int count);

  TupleDesc shape_;
  MemberType type_;
  MemoryContext set_context_;
  MemoryContext batch_context_;
  VectorBuffer* buffers_;
  Vector* columns_;

  Batch rows_{};
  int row_ = 0;
  std::optional<SetMembers> members_;  // Of that row, once it is open.
  bool owes_null_ = false;             // Some of its events had no value.
  size_t row_bytes_ = 0;               // Of its other columns.

  // Of the batch at hand.
  int count_ = 0;
  size_t bytes_ = 0;
  bool has_null_member_ = false;
};

}  // namespace hll::pg
