// Fetches a scan's columns from a roll-up's stored and pending rows.
#pragma once

#include "pg/routing/timeline.h"

extern "C" {
#include "executor/tuptable.h"
}

namespace hll::pg {

class PieceReader {
 public:
  PieceReader(const Route& route, const Rollup& rollup);
  void close();

  // The values last until the next call.
  void read(const Piece& piece, Datum* values, bool* nulls) const;

 private:
  struct Part {
    Relation table;
    TupleTableSlot* row;
  };

  const List* columns_;
  Oid time_type_;
  Part parts_[2];  // The stored table, and the pending one.
};

}  // namespace hll::pg
