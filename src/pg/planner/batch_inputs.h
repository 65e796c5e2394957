// What the batch node makes of the path that it reads from.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace hll::pg {

// What a row costs in a batch, as a share of what the planner charges the executor for it.
constexpr double kBatchShare = 0.25;

Cost cost_for_each_row(PlannerInfo* root, const List* expressions);

// How much less a path costs the node than the planner thinks, which can be negative. The planner
// charges for computing outputs that an index has ready, and knows nothing of batches.
Cost savings_in(PlannerInfo* root, Path* path);

// Whether the path is an index-only scan that reads one of its outputs ready-made from the index.
bool reads_expression_from_index(const Path* path);

// The same partial path, but with a hash table in each worker in place of a shared one, which
// batches cannot use. Null if it has none to replace.
Path* with_private_hash_tables(Path* path);

}  // namespace hll::pg
