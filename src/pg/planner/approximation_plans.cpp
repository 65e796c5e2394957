#include "pg/planner/approximation_plans.h"
#include "pg/support/nodes.h"

extern "C" {
#include "catalog/pg_class.h"
}

namespace hll::pg {
namespace {

// For a cheaper plan, planning twice would take more time than it can save.
constexpr Cost kLeastCostToPlanTwice = 1000;

// Looks only along the outer side, which is where aggregation sits in all but unusual plans.
const Plan* aggregation_of_index_scan(const Plan* plan) {
  while (plan != nullptr) {
    const Plan* input = IsA(plan, SubqueryScan)
                            ? reinterpret_cast<const SubqueryScan*>(plan)->subplan
                            : outerPlan(plan);
    if (IsA(plan, Agg) && (IsA(input, IndexOnlyScan) || IsA(input, IndexScan))) return plan;
    plan = input;
  }
  return nullptr;
}

const Plan* aggregation_of_index_scan(const PlannedStmt* statement) {
  foreach_ptr (Plan, tree, lcons(statement->planTree, list_copy(statement->subplans))) {
    if (const Plan* found = aggregation_of_index_scan(tree)) return found;
  }
  return nullptr;
}

bool sorts_its_values(const Aggref* call) {
#if PG_VERSION_NUM >= 160000
  if (call->aggpresorted) return false;
#endif
  return call->aggdistinct != NIL;
}

}  // namespace

bool scans_foreign_table(const PlannedStmt* plan) { return has_foreign_table(plan->rtable); }

bool may_lose_to_index_order(const PlannedStmt* approximate) {
  return PG_VERSION_NUM >= 160000 && approximate->planTree->total_cost >= kLeastCostToPlanTwice &&
         aggregation_of_index_scan(approximate) != nullptr;
}

bool wins_by_index_order(const PlannedStmt* exact, const PlannedStmt* approximate) {
  const Plan* aggregation = aggregation_of_index_scan(exact);
  if (aggregation == nullptr || exact->planTree->total_cost > approximate->planTree->total_cost) {
    return false;
  }
  // The cost leaves out a sort that an aggregate does by itself.
  bool sorts = false;
  walk(as_node(list_concat_copy(aggregation->targetlist, aggregation->qual)), [&](Node* node) {
    sorts = sorts || (IsA(node, Aggref) && sorts_its_values(castNode(Aggref, node)));
    return !sorts;
  });
  return !sorts;
}

}  // namespace hll::pg
