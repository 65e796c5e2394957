// Where each table stands in the join tree of a level that the planner has worked on.
#pragma once

#include "pg/support/nodes.h"

namespace hll::pg {

struct Placement {
  int position;  // In the range table.
  // A row that fails one of these has no effect on the result.
  List* conditions;
  // The range table positions of the outer joins that can put NULLs in the place of its rows.
  Bitmapset* nulling_joins;
  bool is_in_full_join;
  bool is_only_probed;  // It is inside an EXISTS, IN or NOT EXISTS that has become a join.

  bool is_preserved() const { return nulling_joins == nullptr && !is_only_probed; }
};

// A List of Placement.
List* placements_in(FromExpr* tree);
Bitmapset* preserved_tables_in(const List* placements);

}  // namespace hll::pg
