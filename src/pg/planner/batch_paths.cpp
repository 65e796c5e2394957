// The batch node's paths: serial, and a partial node in each worker under a final one.
#include <algorithm>
#include <utility>

#include "pg/batch/node/node_plan.h"
#include "pg/planner/batch_costs.h"
#include "pg/planner/batch_eligibility.h"
#include "pg/planner/batch_inputs.h"
#include "pg/planner/batch_paths.h"
#include "pg/routing/scan_paths.h"
#include "pg/support/custom_scan.h"
#include "pg/support/group_order.h"
#include "pg/support/nodes.h"
#include "pg/support/settings.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"
}

namespace hll::pg {
namespace {

// Workers send their groups in blocks of about this many.
constexpr double kGroupsInBlock = 1000;

bool enable_batching = true;
create_upper_paths_hook_type next_upper_paths_hook = nullptr;

// A path's private list is the packed NodePlan, the node's own row, and the HAVING conditions.
Plan* make_plan(PlannerInfo* root, RelOptInfo* /*grouped*/, CustomPath* path, List* outputs,
                List* /*conditions*/, List* children) {
  List* packed = linitial_node(List, path->custom_private);
  const NodePlan plan = NodePlan::unpacked(packed);
  CustomScan* scan = summarizing_scan(
      root, *batch_node_methods(plan.stage), lsecond_node(List, path->custom_private),
      lthird_node(List, path->custom_private), outputs, static_cast<Plan*>(linitial(children)));
  scan->custom_private = packed;
  scan->flags = path->flags;
  // The planner does not look into custom_private. It must see the parameters that are used there,
  // to rescan the node when they change and to send them to workers.
  scan->custom_exprs = plan.parameters();
  return &scan->scan.plan;
}

const CustomPathMethods kPathMethods = {"HllBatchAggregate", make_plan, nullptr};

// A routed level is put in order above its copy, so that copy needs no column for it.
PathTarget* outputs_of(const PlannerInfo* root, const RelOptInfo* grouped) {
  return reads_rollup(root) ? grouped->reltarget : with_column_for_order(root, grouped->reltarget);
}

// Adds the batch node's paths to one grouped relation.
class PathBuilder {
 public:
  PathBuilder(PlannerInfo* root, RelOptInfo* grouped, List* having,
              const BatchableGrouping& grouping, double input_rows)
      : root_(root),
        grouped_(grouped),
        having_(having),
        grouping_(grouping),
        costs_(root, grouping.plan),
        input_rows_(input_rows),
        result_rows_(best_stock_path()->rows),
        always_rereads_(stock_plan_rereads()),
        keeps_order_(grouping.plan.is_order_sensitive ||
                     contain_volatile_functions(as_node(root->parse))) {}

  void add_serial(Path* input) const {
    NodePlan plan{Stage::kWhole, always_rereads_, keeps_order_, {}};
    if (!bind(&input, &plan.grouping)) return;
    add_path(grouped_, finishing_path(plan, input, costs_.of_grouping(input, plan.grouping)));
  }

  void add_parallel(Path* input) const {
    if (costs_.states_may_outgrow_memory(input_rows_)) return;
    NodePlan plan{Stage::kPartial, always_rereads_, keeps_order_, {}};
    if (!bind(&input, &plan.grouping)) return;
    // EXPLAIN needs an expression for the column of blocks. It gets the first aggregate's.
    Aggref* block = copy_of(linitial_node(Aggref, grouping_.plan.aggregates));
    block->aggsplit = AGGSPLIT_INITIAL_SERIAL;
    block->aggtype = BYTEAOID;
    PathTarget* target = create_empty_pathtarget();
    add_column_to_pathtarget(target, &block->xpr, 0);

    Path* partial =
        new_path(plan, target->exprs, NIL, input, costs_.of_grouping(input, plan.grouping));
    const double groups_in_worker = costs_.base_groups(input->rows);
    partial->pathtarget = target;
    partial->parallel_workers = input->parallel_workers;
    partial->rows = clamp_row_est(groups_in_worker / kGroupsInBlock);
    double blocks = partial->rows * partial->parallel_workers;
    Path* gather = &create_gather_path(root_, grouped_, partial, target, nullptr, &blocks)->path;

    plan.stage = Stage::kFinal;
    const Cost merging = costs_.of_merging(groups_in_worker * (input->parallel_workers + 1));
    add_path(grouped_, finishing_path(plan, gather, gather->total_cost + merging));
  }

 private:
  // The list is sorted by cost.
  Path* best_stock_path() const { return static_cast<Path*>(linitial(grouped_->pathlist)); }

  // On a rescan with unchanged parameters, PostgreSQL's hash aggregate keeps its groups, and its
  // other aggregates run their input again. With volatile input the results differ, so the node
  // must do as the stock plan does. Without keys, that plan never hashes.
  bool stock_plan_rereads() const {
    if (grouping_.plan.keys == NIL) return true;
    Path* stock = best_stock_path();
    const bool hashes =
        (IsA(stock, AggPath) && castNode(AggPath, stock)->aggstrategy == AGG_HASHED) ||
        (IsA(stock, GroupingSetsPath) &&
         castNode(GroupingSetsPath, stock)->aggstrategy == AGG_HASHED);
    return !hashes && contain_volatile_functions(as_node(root_->parse));
  }

  // The node computes keys faster than a projection does, so it reads from below one if it can.
  bool bind(Path** input, GroupingPlan* bound) const {
    if (IsA(*input, ProjectionPath) && !reads_expression_from_index(*input)) {
      Path* below = castNode(ProjectionPath, *input)->subpath;
      if (grouping_.plan.bind_to_columns(below->pathtarget->exprs, bound)) {
        *input = below;
        return true;
      }
    }
    return grouping_.plan.bind_to_columns((*input)->pathtarget->exprs, bound);
  }

  Path* new_path(const NodePlan& plan, List* row, List* having, Path* input, Cost cost) const {
    CustomPath* custom = makeNode(CustomPath);
    custom->methods = &kPathMethods;
    custom->custom_paths = lappend(NIL, input);
    custom->custom_private = lappend(lappend(lappend(NIL, plan.packed()), row), having);
#if PG_VERSION_NUM >= 150000
    custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
#endif
    Path* path = &custom->path;
    path->pathtype = T_CustomScan;
    path->parent = grouped_;
    path->parallel_safe = grouped_->consider_parallel && input->parallel_safe;
    path->startup_cost = path->total_cost = cost;
#if PG_VERSION_NUM >= 180000
    path->disabled_nodes = input->disabled_nodes;
#endif
    return path;
  }

  Path* finishing_path(const NodePlan& plan, Path* input, Cost cost) const {
    Path* path = new_path(plan, grouping_.result_row, having_, input, cost);
    path->pathtarget = outputs_of(root_, grouped_);
    path->rows = result_rows_;
    path->total_cost +=
        costs_.of_finishing(input_rows_, having_) + path->pathtarget->cost.per_tuple * result_rows_;
    return reads_rollup(root_) ? path : in_order_of_groups(root_, path, grouped_->reltarget);
  }

  PlannerInfo* root_;
  RelOptInfo* grouped_;
  List* having_;
  const BatchableGrouping& grouping_;
  BatchCosts costs_;
  double input_rows_;
  double result_rows_;
  bool always_rereads_;
  bool keeps_order_;
};

// A cheap test that spares most queries the rest.
bool calls_extension_aggregate(const PlannerInfo* root) {
  foreach_ptr (AggTransInfo, state, root->aggtransinfos) {
    if (state->transfn_oid >= FirstNormalObjectId) return true;
  }
  return false;
}

// Whether each path is one that PostgreSQL itself makes for grouping. Another extension may have
// wrapped them in a node that changes the result, as TimescaleDB does to fill gaps, and ours would
// bypass that. One whose hook runs later wraps ours along with the rest.
bool are_stock_groupings(const List* paths) {
  foreach_ptr (Path, path, paths) {
    while (IsA(path, ProjectionPath)) path = castNode(ProjectionPath, path)->subpath;
    const bool is_stock =
        IsA(path, AggPath) || IsA(path, GroupingSetsPath) ||
        (IsA(path, AppendPath) && are_stock_groupings(castNode(AppendPath, path)->subpaths)) ||
        (IsA(path, MergeAppendPath) &&
         are_stock_groupings(castNode(MergeAppendPath, path)->subpaths)) ||
        (IsA(path, GatherPath) &&
         are_stock_groupings(lappend(NIL, castNode(GatherPath, path)->subpath)));
    if (!is_stock) return false;
  }
  return true;
}

void add_batch_paths(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input,
                     RelOptInfo* grouped, void* extra) {
  if (next_upper_paths_hook != nullptr) next_upper_paths_hook(root, stage, input, grouped, extra);
  // With a foreign table, the stock plan may push the aggregates to the other server, which beats
  // fetching every row.
  if (stage != UPPERREL_GROUP_AGG || !enable_batching ||
      !(root->numOrderedAggs > 0 || calls_extension_aggregate(root) || reads_rollup(root)) ||
      grouped->reloptkind != RELOPT_UPPER_REL || grouped->pathlist == NIL || IS_DUMMY_REL(input) ||
      has_foreign_table(root->parse->rtable) || !are_stock_groupings(grouped->pathlist)) {
    return;
  }
  List* having = castNode(List, static_cast<GroupPathExtraData*>(extra)->havingQual);
  BatchableGrouping grouping{};
  if (!find_batchable_grouping(root, outputs_of(root, grouped)->exprs, having, &grouping) ||
      BatchCosts(root, grouping.plan).would_spill_too_much(input->cheapest_total_path)) {
    return;
  }

  // A path that costs more in the planner's eyes can be cheaper in ours, so each gets its turn.
  const PathBuilder builder(root, grouped, having, grouping, input->cheapest_total_path->rows);
  // Beside the cost of a roll-up's scan, all ways of grouping seem alike. The planner would then
  // prefer a sort for its order, which moves every sketch. And no stock path can split a group.
  const bool needs_node = reads_rollup(root) || grouping.plan.may_split_groups();
  List* stock_paths = needs_node ? std::exchange(grouped->pathlist, NIL) : NIL;
  foreach_ptr (Path, path, input->pathlist) {
    if (path->param_info == nullptr) builder.add_serial(path);
  }
  if (grouped->pathlist == NIL) grouped->pathlist = stock_paths;
  if (!grouped->consider_parallel || grouping.plan.is_order_sensitive ||
      grouping.plan.aggregates == NIL) {
    return;
  }
  foreach_ptr (Path, path, input->partial_pathlist) {
    builder.add_parallel(path);
    if (Path* unshared = with_private_hash_tables(path)) builder.add_parallel(unshared);
  }
}

}  // namespace

void init_batching() {
  define_planner_switch<&enable_batching>(
      "hll.enable_batching",
      "Enables the planner's use of batch aggregation for sketches and distinct counts.");
  register_batch_node();
  next_upper_paths_hook = create_upper_paths_hook;
  create_upper_paths_hook = add_batch_paths;
}

// The planner asks each transition function's support function for its cost. That loads this
// library in time for its hook to see the same query.
HLL_FUNCTION(hll_planner_support) {
  fcinfo->isnull = false;
  PG_RETURN_POINTER(nullptr);
}

}  // namespace hll::pg
