#include "pg/support/function_scans.h"
#include "pg/support/catalog.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/restrictinfo.h"
}

namespace hll::pg {
namespace {

Plan* make_function_scan(PlannerInfo* root, RelOptInfo* relation, CustomPath* path, List* outputs,
                         List* conditions, List* /*children*/) {
  const auto* function =
      linitial_node(RangeTblFunction, root->simple_rte_array[relation->relid]->functions);
  CustomScan* scan = makeNode(CustomScan);
  scan->methods = GetCustomScanMethods(strVal(linitial(path->custom_private)), false);
  scan->custom_private = lsecond_node(List, path->custom_private);
  scan->custom_exprs = lthird_node(List, path->custom_private);
  scan->scan.plan.targetlist = outputs;
  scan->scan.plan.qual = extract_actual_clauses(conditions, false);
  for (int i = 0; i < function->funccolcount; ++i) {
    Var* column = makeVar(
        static_cast<int>(relation->relid), i + 1, list_nth_oid(function->funccoltypes, i),
        list_nth_int(function->funccoltypmods, i), list_nth_oid(function->funccolcollations, i), 0);
    scan->custom_scan_tlist =
        lappend(scan->custom_scan_tlist, makeTargetEntry(&column->xpr, i + 1, nullptr, false));
  }
  return &scan->scan.plan;
}

const CustomPathMethods kFunctionPathMethods = {"HllFunctionScan", make_function_scan, nullptr};

}  // namespace

FuncExpr* own_call_in(const RangeTblEntry* entry, const char* name) {
  if (entry->rtekind != RTE_FUNCTION || list_length(entry->functions) != 1) return nullptr;
  Node* call = linitial_node(RangeTblFunction, entry->functions)->funcexpr;
  return is_own_call(call, name) ? castNode(FuncExpr, call) : nullptr;
}

Path* function_scan_path(RelOptInfo* relation, const CustomScanMethods& methods, List* details,
                         List* values) {
  CustomPath* custom = makeNode(CustomPath);
  custom->methods = &kFunctionPathMethods;
  custom->custom_private =
      lappend(lappend(lappend(NIL, makeString(pstrdup(methods.CustomName))), details), values);
  custom->path.pathtype = T_CustomScan;
  custom->path.parent = relation;
  custom->path.pathtarget = relation->reltarget;
  return &custom->path;
}

}  // namespace hll::pg
