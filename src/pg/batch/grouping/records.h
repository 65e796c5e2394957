// Rows and groups as bytes: what is spilled, what workers send, and what feeds the derived grouping
// sets. Records never leave the query.
//
// A record starts with its size, the first measure that has yet to take it (kGroup for a group),
// and a flag for each value. A row's values are its fields. A group's are its keys, and then come
// the length and bytes of each state. A record's size is a multiple of the machine's alignment.
#pragma once

#include "pg/batch/grouping/layout.h"

namespace hll::pg {

void write_row(const Layout& layout, const Batch& batch, int row, int next_measure, StringInfo out);
// About what that writes for each row of the batch, and seldom more.
size_t typical_row_bytes(const Layout& layout, const Batch& batch);

// The states of a group, as write_group() takes them and merge_states() reads them.
void append_states(const Layout& layout, Group group, StringInfo out);
void merge_states(const Layout& layout, Group group, Bytes states, MemoryContext context);

void write_group(const Layout& layout, const NullableDatum* keys, Group group, StringInfo out);
void write_group(const Layout& layout, const NullableDatum* keys, Bytes states, StringInfo out);

// Reads a block of records in batches, each of rows or of groups. They point into the block.
class RecordReader {
 public:
  explicit RecordReader(const Layout& layout);

  void open(Bytes block);
  // The batch is empty at the block's end.
  Batch read();

  // Of that batch:
  bool has_groups() const { return has_groups_; }
  // Null if every row is new to all measures.
  const uint16* next_measures() const { return has_begun_rows_ ? next_measures_ : nullptr; }
  Bytes states(int row) const { return states_[row]; }
  Bytes record(int row) const { return records_[row]; }

 private:
  const Layout& layout_;
  Bytes rest_{};
  VectorBuffer* buffers_;  // For each field.
  Vector* columns_;
  bool has_groups_ = false;
  bool has_begun_rows_ = false;
  uint16 next_measures_[kBatchRows];
  Bytes states_[kBatchRows];
  Bytes records_[kBatchRows];
};

}  // namespace hll::pg
