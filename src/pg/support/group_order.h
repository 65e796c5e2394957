// PostgreSQL sorts the rows for an aggregate with DISTINCT, and so gives such groups in the order
// of their keys. SQL does not promise that, but applications lean on it.
#pragma once

#include "pg/support/nodes.h"

namespace hll::pg {

// Before 18, PostgreSQL takes a key that WHERE sets equal to a constant for constant, although
// grouping sets also make it NULL. A sort, window or DISTINCT above then depends on the order in
// which the groups come, so such a level must keep PostgreSQL's own grouping.
bool leans_on_order_of_sets(const PlannerInfo* root);

// False if a sort cannot give the order of the keys and that could show, as with a CUBE that has no
// ORDER BY.
bool can_keep_order_of_groups(const PlannerInfo* root);

// What a path must give for that: the outputs, and under grouping sets a column that puts a
// subtotal after a group whose key is NULL.
PathTarget* with_column_for_order(const PlannerInfo* root, PathTarget* outputs);

// For such a path of the level's grouped relation: one that gives just the `outputs`, sorted if the
// level has such an aggregate.
Path* in_order_of_groups(PlannerInfo* root, Path* path, PathTarget* outputs);

}  // namespace hll::pg
