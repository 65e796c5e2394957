#include "pg/support/custom_scan.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/cost.h"
}

namespace hll::pg {
namespace {

// PostgreSQL's own nodes use this order, in which a cheap condition can keep a costly one from
// failing.
List* cheapest_first(PlannerInfo* root, const List* conditions) {
  const auto cost_of = [=](void* condition) {
    QualCost cost{};
    cost_qual_eval_node(&cost, static_cast<Node*>(condition), root);
    return cost.per_tuple;
  };
  List* ordered = NIL;
  foreach_ptr (Node, condition, conditions) {
    int place = list_length(ordered);
    while (place > 0 && cost_of(list_nth(ordered, place - 1)) > cost_of(condition)) --place;
    ordered = list_insert_nth(ordered, place, condition);
  }
  return ordered;
}

}  // namespace

CustomScan* summarizing_scan(PlannerInfo* root, const CustomScanMethods& methods, const List* row,
                             const List* having, List* outputs, Plan* input) {
  CustomScan* scan = makeNode(CustomScan);
  scan->methods = &methods;
  foreach_ptr (Expr, column, row) {
    const int number = list_length(scan->custom_scan_tlist) + 1;
    scan->custom_scan_tlist =
        lappend(scan->custom_scan_tlist, makeTargetEntry(copy_of(column), number, nullptr, false));
  }
  scan->scan.plan.qual = cheapest_first(root, having);
  scan->scan.plan.targetlist = outputs;
  scan->scan.plan.lefttree = input;
  return scan;
}

}  // namespace hll::pg
