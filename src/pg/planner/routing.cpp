// Before a statement is planned, each level that summarizes a roll-up's source is matched with its
// roll-ups. The cheapest takes the table's place, if that costs less than the plan without it.
#include <cmath>
#include <utility>

#include "pg/planner/first_statement.h"
#include "pg/planner/routing.h"
#include "pg/rollup/polling.h"
#include "pg/rollup/triggers.h"
#include "pg/routing/coverage.h"
#include "pg/routing/estimate.h"
#include "pg/routing/scan_node.h"
#include "pg/support/settings.h"

extern "C" {
#include "access/parallel.h"
#include "access/xact.h"
#include "commands/defrem.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "parser/parsetree.h"
#include "tcop/pquery.h"
}

namespace hll::pg {
namespace {

bool enable_rollups = true;
planner_hook_type planner_after_routing = nullptr;
set_rel_pathlist_hook_type next_paths_hook = nullptr;

// Inner levels come first.
bool find_levels(Node* node, void* levels) {
  if (node == nullptr) return false;
  const auto self = as_callback<Walker>(find_levels);
  if (!IsA(node, Query)) return expression_tree_walker(node, self, levels);
  Query* level = castNode(Query, node);
  if (level->hasSubLinks || level->cteList != NIL) {
    query_tree_walker(level, self, levels, 0);
  } else {
    foreach_ptr (RangeTblEntry, entry, level->rtable) {
      if (entry->rtekind == RTE_SUBQUERY) find_levels(as_node(entry->subquery), levels);
    }
  }
  if (summarizes(level) && reads_source(level)) {
    *static_cast<List**>(levels) = lappend(*static_cast<List**>(levels), level);
  }
  return false;
}

List* levels_in(Query* statement) {
  List* levels = NIL;
  find_levels(as_node(statement), &levels);
  return levels;
}

bool is_explained_verbosely() {
  Node* utility = ActivePortal == nullptr || list_length(ActivePortal->stmts) != 1
                      ? nullptr
                      : linitial_node(PlannedStmt, ActivePortal->stmts)->utilityStmt;
  foreach_ptr (DefElem, option,
               utility != nullptr && IsA(utility, ExplainStmt)
                   ? castNode(ExplainStmt, utility)->options
                   : NIL) {
    if (strcmp(option->defname, "verbose") == 0) return defGetBoolean(option);
  }
  return false;
}

class Router {
 public:
  Router(Query* statement, const char* text, int options, ParamListInfo parameters)
      : original_(statement),
        routed_(copy_of(statement)),
        text_(text),
        options_(options),
        parameters_(parameters) {}

  PlannedStmt* run() {
    // A narrow query is seldom worth the matching.
    if (original_->jointree->quals != nullptr &&
        plain_plan()->planTree->total_cost < kLeastRouteCost && !is_explained_verbosely()) {
      return plain_plan();
    }
    bool is_routed = false;
    foreach_ptr (Query, level, levels_in(routed_)) is_routed |= route(level);
    return is_routed ? plan(routed_) : plain_plan();
  }

 private:
  PlannedStmt* plan(Query* statement) const {
    return planner_after_routing(statement, text_, options_, parameters_);
  }

  PlannedStmt* plain_plan() {
    if (plain_ == nullptr) plain_ = plan(original_);
    return plain_;
  }

  // Planning for many partitions can take longer than the routed query. Where all rows would be
  // read, their number tells enough.
  Cost cost_without(const Match& match, bool is_whole_query) {
    const bool reads_all =
        is_whole_query && match.route.conditions == NIL && routed_->groupClause != NIL;
    const Cost of_all = reads_all ? cost_of_source(match.route.source) : 0;
    const bool is_clear =
        reads_all && 10 * RouteEstimate::of(match, parameters_, of_all, true).cost < of_all;
    return is_clear ? 2 * of_all : plain_plan()->planTree->total_cost;
  }

  // Null if the roll-up serves, and otherwise why it does not.
  const char* weigh(Match* match, bool is_whole_query) {
    if (match->misfit() != nullptr) return match->misfit();
    const Cost without = cost_without(*match, is_whole_query);
    const RouteEstimate estimate = RouteEstimate::of(*match, parameters_, without, is_whole_query);
    match->route.rows = estimate.rows;
    match->route.cost = estimate.cost;
    match->route.cost_without = is_whole_query ? without : HUGE_VAL;
    if (estimate.cost < without) return nullptr;
    return estimate.raw_share > 0.5 ? "its periods do not fit the query's times"
                                    : "reading the table costs less";
  }

  bool route(Query* original_level) {
    const char* obstacle =
        IsolationIsSerializable() ? "the transaction is SERIALIZABLE" : obstacle_in(original_level);
    Query* level = copy_of(original_level);
    if (obstacle == nullptr) flatten_wrappers(level);
    Match* best = nullptr;
    List* reasons = NIL;
    const auto pass_over = [&](const Rollup& rollup, const char* reason) {
      reasons = lappend(reasons, makeString(psprintf("%s (%s)", rollup.name, reason)));
    };
    foreach_ptr (PreservedTable, table, preserved_tables_of(level)) {
      const RangeTblEntry* entry = rt_fetch(table->position, level->rtable);
      foreach_oid (description,
                   entry->rtekind == RTE_RELATION ? descriptions_on(entry->relid) : NIL) {
        const Rollup* rollup = Rollup::try_open(description);
        if (rollup == nullptr || rollup->source != entry->relid) continue;
        const char* reason = rollup->fault != nullptr || rollup->why_detached() != nullptr
                                 ? "it is detached"
                             : is_polled(*rollup) ? "it is polled"
                                                  : obstacle;
        Match* match = reason == nullptr ? create<Match>(level, *table, *rollup) : nullptr;
        if (reason == nullptr) reason = weigh(match, original_level == routed_);
        if (reason == nullptr && best != nullptr && match->route.cost < best->route.cost) {
          std::swap(match, best);
        }
        if (reason == nullptr && best == nullptr) {
          best = match;
        } else {
          pass_over(reason == nullptr ? match->rollup() : *rollup,
                    reason == nullptr ? "another costs less" : reason);
        }
      }
    }
    if (best == nullptr) {
      if (reasons == NIL) {
        reasons = lappend(
            NIL,
            makeString(pstrdup(
                "all (an outer join or a subquery stands between the source and the aggregates)")));
      }
      foreach_ptr (Node, reason, is_explained_verbosely() ? reasons : NIL)
        ereport(NOTICE, errmsg("roll-up passed over: %s", strVal(reason)));
      return false;
    }
    best->route.passed_over = reasons;
    *original_level = *best->routed_level();
    return true;
  }

  Query* original_;
  Query* routed_;
  const char* text_;
  int options_;
  ParamListInfo parameters_;
  PlannedStmt* plain_ = nullptr;
};

// A roll-up's upkeep must read the table itself.
PlannedStmt* plan_with_rollups(Query* query, const char* text, int options,
                               ParamListInfo parameters) {
  note_planning();
  const bool may_route = enable_rollups && query->commandType == CMD_SELECT &&
                         !query->hasModifyingCTE && query->rowMarks == NIL &&
                         text != kCoverageText && !InSecurityRestrictedOperation() &&
                         !IsParallelWorker() && levels_in(query) != NIL;
  return may_route ? Router(query, text, options, parameters).run()
                   : planner_after_routing(query, text, options, parameters);
}

void add_scan_path(PlannerInfo* root, RelOptInfo* relation, Index position, RangeTblEntry* entry) {
  if (next_paths_hook != nullptr) next_paths_hook(root, relation, position, entry);
  set_scan_path(root, relation, entry);
}

}  // namespace

void init_routing() {
  define_planner_switch<&enable_rollups>(
      "hll.enable_rollups", "Enables the planner's use of roll-ups for queries on their sources.");
  register_scan_node();
  planner_after_routing = planner_hook != nullptr ? planner_hook : standard_planner;
  planner_hook = plan_with_rollups;
  next_paths_hook = set_rel_pathlist_hook;
  set_rel_pathlist_hook = add_scan_path;
}

}  // namespace hll::pg
