#include "pg/routing/piece_reader.h"

extern "C" {
#include "access/table.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {

PieceReader::PieceReader(const Route& route, const Rollup& rollup)
    : columns_(route.columns), time_type_(rollup.definition->time_type()) {
  const auto open = [](Oid id) {
    Relation table = table_open(id, AccessShareLock);
    return Part{table, table_slot_create(table, nullptr)};
  };
  parts_[0] = open(rollup.description.stored);
  parts_[1] = open(rollup.description.pending);
}

void PieceReader::close() {
  for (const Part& part : parts_) {
    ExecDropSingleTupleTableSlot(part.row);
    table_close(part.table, NoLock);
  }
}

void PieceReader::read(const Piece& piece, Datum* values, bool* nulls) const {
  const Part& part = parts_[int{piece.is_pending}];
  ItemPointerData place = piece.place;
  if (!table_tuple_fetch_row_version(part.table, &place, SnapshotAny, part.row)) {
    elog(ERROR, "could not fetch a row of \"%s\"", RelationGetRelationName(part.table));
  }
  for (int i = 0; i < list_length(columns_); ++i) {
    const int column = list_nth_int(columns_, i);
    if (column >= 0) {
      values[i] = slot_getattr(part.row, column + 1, &nulls[i]);
      continue;
    }
    const NullableDatum time = value_of(
        column == kEarliestTimeColumn ? piece.span.earliest : piece.span.latest, time_type_);
    values[i] = time.value;
    nulls[i] = time.isnull;
  }
}

}  // namespace hll::pg
