// Distinct counts for every table of a partition or inheritance tree, scanning as little as it can.
#pragma once

#include "pg/planner/table.h"

namespace hll::pg {

// The counts of one table alone, or of one with all its descendants.
struct Tally {
  Oid table;
  bool inherited;
  bool scanned;
  double rows;
  double* distinct;  // For each column.
};

// A List of Tally: the inherited ones, parents first, and then each table's own. So the first is
// the one that queries on the root use. The tables must be locked, and the columns hashable.
List* tally_tree(Oid extension_schema, List* tree, const Columns& columns);

}  // namespace hll::pg
