// Taking columns out of a batch of heap tuples, from left to right and only as far as asked.
#pragma once

#include "pg/batch/rows/batch.h"

extern "C" {
#include "access/htup_details.h"
}

namespace hll::pg {

class Deformer {
 public:
  // `wanted` holds column numbers. The one after the table's last stands for ctid.
  Deformer(TupleDesc shape, const List* wanted);

  bool wants_places() const { return places_ != nullptr; }

  // The batch has the table's columns, none of which is filled yet. `places` are the tuples' ctids.
  Batch start(const HeapTupleHeader* tuples, const ItemPointerData* places, int count);

  // Fills the wanted columns up to that number, for `rows`, which must be among those of the last
  // call. Large TOASTed values end the batch early, so it returns the rows that are left.
  Rows deform_through(int number, Batch& batch, Rows rows);
  Rows deform_rest(Batch& batch, Rows rows) { return deform_through(column_count_, batch, rows); }

 private:
  struct Column {
    Storage storage;
    int alignment;
    NullableDatum missing;  // Its value in rows that are older than the column.
    VectorBuffer* buffer;   // Null if it is only stepped over.
  };

  // What a loop knows of a column's place in each tuple.
  enum class Place : uint8_t { kAtOffset, kAtCursor, kMayBeAbsent };

  template <Place kPlace, bool kIsWanted, int kLength, typename Positions>
  void step(int index, Positions positions, int count);
  template <Place kPlace, bool kIsWanted, typename Positions>
  void step(int index, Positions positions, int count);
  template <typename Positions>
  void fill_column(int index, Positions positions, int count);
  void read_null_bits(int index, Rows rows);
  void fill_missing(int index, Rows rows);
  void end_at_large_values(int index, Batch& batch, Rows rows) const;

  int column_count_ = 0;
  Column* columns_;
  Vector* vectors_;
  VectorBuffer* places_ = nullptr;  // Null unless ctid is wanted.

  // Of the batch:
  const HeapTupleHeader* tuples_ = nullptr;
  int next_column_ = 0;
  int fewest_columns_ = 0;  // No tuple has fewer.
  bool has_nulls_ = false;
  bool has_external_values_ = false;
  // Each tuple's next column starts this far after its cursor. The cursors need not move until a
  // column varies in length, is absent from some rows, or is aligned more widely than they are.
  size_t offset_ = 0;
  int cursor_alignment_ = 0;
  const char* const* cursors_ = nullptr;
  const char* moved_cursors_[kBatchRows];
  // For the eight columns that share a byte of the null bitmap: those that have a value.
  uint8 present_[kBatchRows];
  unsigned present_in_all_ = 0;
};

}  // namespace hll::pg
