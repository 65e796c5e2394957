// The changes of a running statement, grouped in memory until they are written as pending rows.
#pragma once

#include "pg/rollup/catalog/group_row.h"
#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

// One row of the source that has come or gone.
struct Change {
  RowKind kind;
  Oid leaf;
  int64 leaf_stamp;
  CommandId command;
  // Its columns, as Capture::add() takes them.
  Datum* values;
  bool* nulls;
};

// Returns true if flush_captures() must be called at the end of the statement.
bool capture_change(const Rollup& rollup, const Change& change);

// Writes those of the current subtransaction. Their rows get the command that made the changes, so
// any snapshot sees either both or neither.
void flush_captures();

void init_captures();

}  // namespace hll::pg
