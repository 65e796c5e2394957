// Whether a query's grouping suits the batch node, and what the node must compute for it.
#pragma once

#include "pg/batch/grouping/grouping_plan.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace hll::pg {

struct BatchableGrouping {
  GroupingPlan plan;  // Not yet bound to any input: its expressions are still the query's.
  List* result_row;   // The expression of each column that the plan gives.
};

// False unless the query has a sketch aggregate or an exact count, or reads a roll-up. Also false
// if it has anything that the node does not take.
bool find_batchable_grouping(PlannerInfo* root, List* outputs, List* having,
                             BatchableGrouping* grouping);

}  // namespace hll::pg
