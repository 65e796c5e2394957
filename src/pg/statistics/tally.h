// Distinct counts for every table of a partition or inheritance tree, scanning as little as it can.
#pragma once

#include "pg/statistics/columns.h"
#include "pg/statistics/kept_sketches.h"

namespace hll::pg {

// The counts of one table alone, or of one with all its descendants.
struct Tally {
  Oid table;
  bool inherited;
  bool scanned;  // Whether any of its rows were read now.
  double rows;
  double* distinct;  // For each column; 0 unless it is countable.
};

// A List of Tally: the inherited ones, parents first, and then each table's own. So the first is
// the one that queries on the root use. The tables must be locked. `kept` may be null.
List* tally_tree(List* tree, const Columns& columns, const KeptSketches* kept);

}  // namespace hll::pg
