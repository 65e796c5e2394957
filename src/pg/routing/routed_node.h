// The plan node HllRoutedQuery. It takes the place of a level's aggregation, and gets its keys and
// aggregates from a subquery that reads a roll-up.
#pragma once

#include "pg/routing/level.h"

namespace hll::pg {

// Plans `routed`, which has the columns of the level's query. The path gives `outputs`.
Path* routed_path(PlannerInfo* root, RelOptInfo* summary, PathTarget* outputs, const Level& level,
                  Query* routed);

void register_routed_node();

}  // namespace hll::pg
