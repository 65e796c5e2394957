// A roll-up's exact set can stand for its column in a query to which duplicates do not matter. The
// scan then *lists* the set: it gives a row for each member.
#pragma once

#include "pg/rollup/catalog/rollup.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace hll::pg {

// Its columns, by their indexes in the shape.
struct ListedSet {
  int set;
  int value_count;  // It shows whether some of a row's events had NULL.

  // Those of the roll-up's sets that have the values of all its events, each as its events had it.
  static List* all_in(const Rollup& rollup);

  // What the set was made from, with varno 1.
  Expr* value(const Rollup& rollup) const;
  // How many members a stored row is likely to have. `table` is the source's position in `root`.
  double likely_members(const Rollup& rollup, PlannerInfo* root, int table) const;
};

}  // namespace hll::pg
