// The changes of a running statement, grouped in memory until they are written as pending rows.
#pragma once

#include "pg/rollup/catalog/group_row.h"
#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

// Changes with different tags go into different pending rows.
struct ChangeTag {
  int64 leaf_stamp;
  int64 stretch;  // Of time; see Deletions.
  Oid leaf;
  RowKind kind;
  bool may_replace_deleted_row;

  bool operator==(const ChangeTag& other) const {
    return leaf_stamp == other.leaf_stamp && stretch == other.stretch && leaf == other.leaf &&
           kind == other.kind && may_replace_deleted_row == other.may_replace_deleted_row;
  }
};

// One row of the source that has come or gone.
struct Change {
  ChangeTag tag;
  CommandId command;
  // As Capture::add() takes them.
  Datum* values;
  bool* nulls;
  std::optional<int32> hash;
};

// Returns true if flush_captures() must be called at the end of the statement.
bool capture_change(const Rollup& rollup, const Change& change);

// Writes those of the current subtransaction. Their rows get the command that made the changes, so
// any snapshot sees either both or neither.
void flush_captures();

void init_captures();

}  // namespace hll::pg
