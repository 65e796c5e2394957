// A hash join that looks up a batch of outer rows at a time. It stands in for PostgreSQL's Hash
// Join and Hash nodes, which stay in the plan.
#pragma once

#include "pg/batch/scan/join_input.h"

namespace hll::pg {

// `has_other_condition` says that the join tests more than its hashed keys.
bool can_batch_join_of(JoinType type, bool has_other_condition);

// For an inner, left, semi or anti join whose workers do not share a table.
bool can_join_in_batches(PlanState* node);

// Gives what the node would: those outputs, for the rows that it joins.
BatchSource* join_in_batches(PlanState* node, const List* outputs, SourceMaker source_of);

}  // namespace hll::pg
