// Fetches a scan's columns from a roll-up's stored and pending rows, in batches.
#pragma once

#include "pg/batch/scan/deformer.h"
#include "pg/batch/scan/pinned_tuples.h"
#include "pg/batch/scan/row_buffer.h"
#include "pg/routing/timeline.h"

extern "C" {
#include "executor/tuptable.h"
}

namespace hll::pg {

class PieceReader {
 public:
  PieceReader(const Route& route, const Rollup& rollup);
  void close();

  // `pieces` are the timeline's, and must last until stop().
  void start(const Timeline& timeline, const List* pieces);
  // False at the end. The batch lasts until the next call.
  bool next(Batch* batch);
  // Lets go of its pages.
  void stop();

 private:
  // The stored or the pending table. One with another access method than heap goes row by row.
  struct Part {
    Relation table;
    Deformer* deformer;
    TupleTableSlot* row;
    RowBuffer* rows;
  };

  Part open(Oid table) const;
  const Piece& piece() const { return *static_cast<Piece*>(list_nth(pieces_, piece_)); }
  // The next row's place, or null at the end of the rows of that table.
  const ItemPointerData* next_place(const Part& part) const;
  void advance();
  void pin_pages(const Part& part);
  Batch deform_tuples(const Part& part);
  Batch fetch_rows(const Part& part);

  const List* columns_;
  List* numbers_ = NIL;  // For each of those, its number in the tables.
  Oid time_type_;
  Part parts_[2];
  Vector* results_;
  VectorBuffer times_[2];

  const Timeline* timeline_ = nullptr;
  const List* pieces_ = NIL;
  int piece_ = 0;
  int row_ = 0;  // Within that piece.
  const Part* part_ = nullptr;
  PinnedTuples pinned_;
  int next_tuple_ = 0;
  BatchSize size_;
};

}  // namespace hll::pg
