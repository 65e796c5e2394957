// The rows of any plan, in batches.
#pragma once

#include "pg/batch/scan/batch_source.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace hll::pg {

// The batches' columns are the plan's outputs, of which only those with the given numbers are
// filled. From now on only the source may run the plan.
BatchSource* source_of_plan(PlanState* plan, const List* columns);

// The same, with the plan's order of rows: its joins are left to PostgreSQL.
BatchSource* ordered_source_of_plan(PlanState* plan, const List* columns);

}  // namespace hll::pg
