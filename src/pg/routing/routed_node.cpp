#include <algorithm>

#include "pg/routing/routed_node.h"
#include "pg/support/custom_scan.h"

extern "C" {
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
}

namespace hll::pg {
namespace {

constexpr const char* kNodeName = "HllRoutedQuery";

// The node's expressions expect a virtual slot.
TupleTableSlot* next_row(ScanState* node) {
  TupleTableSlot* row = ExecProcNode(outerPlanState(node));
  TupleTableSlot* result = ExecClearTuple(node->ss_ScanTupleSlot);
  if (TupIsNull(row)) return result;
  slot_getallattrs(row);
  std::copy_n(row->tts_values, result->tts_tupleDescriptor->natts, result->tts_values);
  std::copy_n(row->tts_isnull, result->tts_tupleDescriptor->natts, result->tts_isnull);
  return ExecStoreVirtualTuple(result);
}

constexpr CustomExecMethods kExecMethods = [] {
  CustomExecMethods methods{};
  methods.CustomName = kNodeName;
  methods.BeginCustomScan = [](CustomScanState* node, EState* query, int flags) {
    outerPlanState(node) = ExecInitNode(outerPlan(node->ss.ps.plan), query, flags);
  };
  methods.ExecCustomScan = [](CustomScanState* node) {
    return ExecScan(&node->ss, next_row,
                    [](ScanState* /*node*/, TupleTableSlot* /*row*/) { return true; });
  };
  methods.ReScanCustomScan = [](CustomScanState* node) {
    // One with changed parameters starts again by itself.
    if (outerPlanState(node)->chgParam == nullptr) ExecReScan(outerPlanState(node));
  };
  methods.EndCustomScan = [](CustomScanState* node) { ExecEndNode(outerPlanState(node)); };
  return methods;
}();

const CustomScanMethods kScanMethods{kNodeName, create_scan_state<CustomScanState, kExecMethods>};

// The executor checks the rights to the tables of a subquery that is in the plan, or that was never
// planned. The level's own subqueries are neither, and the routed query may have done without its
// copies of them.
void keep_checks_of_subqueries(PlannerInfo* root, const RelOptInfo* routed) {
  for (int i = 1; i < root->simple_rel_array_size; ++i) {
    RelOptInfo* relation = root->simple_rel_array[i];
    if (relation != nullptr && relation != routed && relation->rtekind == RTE_SUBQUERY) {
      relation->subroot = nullptr;
    }
  }
}

Plan* make_plan(PlannerInfo* root, RelOptInfo* /*summary*/, CustomPath* path, List* outputs,
                List* /*conditions*/, List* children) {
  keep_checks_of_subqueries(root, static_cast<Path*>(linitial(path->custom_paths))->parent);
  return &summarizing_scan(root, kScanMethods, path->custom_private,
                           castNode(List, root->parse->havingQual), outputs,
                           static_cast<Plan*>(linitial(children)))
              ->scan.plan;
}

const CustomPathMethods kPathMethods = {kNodeName, make_plan, nullptr};

// A plan finds the PlannerInfo of a subquery through that subquery's entry in the range table.
RelOptInfo* add_subquery(PlannerInfo* root, Query* query) {
  RangeTblEntry* entry = makeNode(RangeTblEntry);
  entry->rtekind = RTE_SUBQUERY;
  entry->subquery = query;
  entry->eref = makeAlias("routed", NIL);
  foreach_ptr (TargetEntry, column, query->targetList) {
    entry->eref->colnames = lappend(entry->eref->colnames, makeString(column->resname));
  }
  root->parse->rtable = lappend(root->parse->rtable, entry);
  const int position = list_length(root->parse->rtable);
  if (position >= root->simple_rel_array_size) {
    expand_planner_arrays(root, position + 1 - root->simple_rel_array_size);
  }
  root->simple_rte_array[position] = entry;
  RelOptInfo* relation = build_simple_rel(root, position, nullptr);
  foreach_ptr (TargetEntry, column, query->targetList) {
    relation->reltarget->exprs =
        lappend(relation->reltarget->exprs, makeVarFromTargetEntry(position, column));
  }
  return relation;
}

Path* subquery_path(PlannerInfo* root, Query* query) {
  RelOptInfo* relation = add_subquery(root, query);
#if PG_VERSION_NUM >= 170000
  relation->subroot = subquery_planner(root->glob, copy_of(query), root, false, 0, nullptr);
#else
  relation->subroot = subquery_planner(root->glob, copy_of(query), root, false, 0);
#endif
  Path* best = fetch_upper_rel(relation->subroot, UPPERREL_FINAL, nullptr)->cheapest_total_path;
  relation->rows = relation->tuples = best->rows;
#if PG_VERSION_NUM >= 160000
  return &create_subqueryscan_path(root, relation, best, true, NIL, nullptr)->path;
#else
  return &create_subqueryscan_path(root, relation, best, NIL, nullptr)->path;
#endif
}

}  // namespace

Path* routed_path(PlannerInfo* root, RelOptInfo* summary, PathTarget* outputs, const Level& level,
                  Query* routed) {
  Path* input = subquery_path(root, routed);
  CustomPath* custom = makeNode(CustomPath);
  custom->methods = &kPathMethods;
  custom->custom_paths = lappend(NIL, input);
  custom->custom_private = level.results;
  Path* path = &custom->path;
  path->pathtype = T_CustomScan;
  path->parent = summary;
  path->pathtarget = outputs;
  List* having = castNode(List, root->parse->havingQual);
  path->rows =
      clamp_row_est(input->rows * clauselist_selectivity(root, having, 0, JOIN_INNER, nullptr));
  QualCost of_having{};
  cost_qual_eval(&of_having, having, root);
  const Cost once = of_having.startup + outputs->cost.startup;
  path->startup_cost = input->startup_cost + once;
  path->total_cost = input->total_cost + once + of_having.per_tuple * input->rows +
                     outputs->cost.per_tuple * path->rows;
#if PG_VERSION_NUM >= 180000
  path->disabled_nodes = input->disabled_nodes;
#endif
  return path;
}

void register_routed_node() { RegisterCustomScanMethods(&kScanMethods); }

}  // namespace hll::pg
