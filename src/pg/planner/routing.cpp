// Before a statement is planned, each level that summarizes a roll-up's source is matched with its
// roll-ups. The cheapest takes the table's place, if that costs less than the plan without it.
#include <utility>

#include "pg/planner/routing.h"
#include "pg/rollup/catalog/triggers.h"
#include "pg/rollup/source/polling.h"
#include "pg/routing/coverage.h"
#include "pg/routing/equivalence.h"
#include "pg/routing/estimate.h"
#include "pg/routing/match.h"
#include "pg/routing/reads.h"
#include "pg/routing/scan_node.h"
#include "pg/routing/scan_paths.h"
#include "pg/support/settings.h"

extern "C" {
#include "access/parallel.h"
#include "access/xact.h"
#include "commands/defrem.h"
#include "common/hashfn.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "parser/parsetree.h"
#include "tcop/pquery.h"
#include "utils/selfuncs.h"
}

namespace hll::pg {
namespace {

bool enable_rollups = true;
planner_hook_type planner_after_routing = nullptr;
set_rel_pathlist_hook_type next_paths_hook = nullptr;

// Inner levels come first.
List* levels_in(Query* statement) {
  List* levels = NIL;
  for_each_level(statement, [&](Query* level) {
    if (summarizes(level) && reads_source(level)) levels = lappend(levels, level);
  });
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

bool has_parameters(Query* statement) {
  bool found = false;
  walk_query(statement, [&](Node* node) {
    found |= IsA(node, Param) && castNode(Param, node)->paramkind == PARAM_EXTERN;
  });
  return found;
}

bool has_conditions(Query* statement) {
  bool found = false;
  for_each_level(statement, [&](Query* level) {
    found |= level->jointree != nullptr && level->jointree->quals != nullptr;
  });
  return found;
}

void tell_of_passing_over(const List* reasons) {
  foreach_ptr (Node, reason, is_explained_verbosely() ? reasons : NIL)
    ereport(NOTICE, errmsg("roll-up passed over: %s", strVal(reason)));
}

Node* reason_for(const Rollup& rollup, const char* reason) {
  return as_node(makeString(psprintf("%s (%s)", rollup.name, reason)));
}

// The statements that were routed for some values of their parameters, by the hash of their text.
// One that is forgotten only keeps its plain generic plan.
class RoutedStatements {
 public:
  void add(const char* text) {
    const uint32 hash = hash_of(text);
    hashes_[hash % kSlots] = hash;
  }
  bool has(const char* text) const {
    const uint32 hash = hash_of(text);
    return hashes_[hash % kSlots] == hash;
  }

 private:
  static constexpr int kSlots = 1024;

  static uint32 hash_of(const char* text) {
    return text == nullptr ? 0 : hash_bytes(reinterpret_cast<const uint8*>(text), strlen(text));
  }

  uint32 hashes_[kSlots] = {};
} routed_statements;

constexpr const char* kTableCostsLess = "reading the table costs less";

class Router {
 public:
  Router(Query* statement, const char* text, int options, ParamListInfo parameters)
      : original_(statement),
        routed_(copy_of(statement)),
        text_(text),
        options_(options),
        parameters_(parameters),
        may_get_wide_range_(parameters == nullptr && routed_statements.has(text) &&
                            has_parameters(statement)) {}

  PlannedStmt* run() {
    // A narrow query is seldom worth the matching.
    if (!may_get_wide_range_ && has_conditions(original_) &&
        plain_plan()->planTree->total_cost < kLeastRouteCost && !is_explained_verbosely()) {
      return plain_plan();
    }
    foreach_ptr (Query, level, levels_in(routed_)) route(level);
    PlannedStmt* routed = taken_ == NIL ? nullptr : plan(routed_);
    // Only this plan shows which conditions reach each scan, and how often that runs.
    if (routed != nullptr && (plain_ == nullptr || routed->planTree->total_cost < plain_cost())) {
      // The routes have gone by the role's rights to functions.
      routed->dependsOnRole = true;
      if (parameters_ != nullptr) routed_statements.add(text_);
      return routed;
    }
    foreach_ptr (Match, match, taken_) {
      tell_of_passing_over(
          lappend(match->route.passed_over, reason_for(match->rollup(), kTableCostsLess)));
    }
    // A generic plan that looked cheap would be kept even for ranges that a roll-up serves better.
    plain_plan()->planTree->total_cost = plain_cost();
    return plain_plan();
  }

 private:
  PlannedStmt* plan(Query* statement) const {
    return planner_after_routing(statement, text_, options_, parameters_);
  }

  PlannedStmt* plain_plan() {
    if (plain_ == nullptr) plain_ = plan(original_);
    return plain_;
  }

  Cost plain_cost() { return std::max(plain_plan()->planTree->total_cost, cost_of_wide_range_); }

  // Planning for many partitions can take longer than the routed query. Where all rows would be
  // read, their number tells enough.
  bool clearly_gains(const Match& match, bool is_whole_query) const {
    Route route = match.route;
    route.cost_without = route.source_cost;
    return is_whole_query && !match.has_joins && !match.has_other_conditions &&
           match.bounds == NIL && route.conditions == NIL && routed_->groupClause != NIL &&
           routed_->havingQual == nullptr && routed_->limitCount == nullptr &&
           10 * RouteEstimate::rough(match.rollup(), route, false).cost < route.source_cost;
  }

  // A gap is grouped by the roll-up's own expressions. If the query guards one of them, that is
  // safe only where the roll-up has shown that it succeeds.
  bool may_meet_failing_row(const Match& match) {
    if (!match.route.may_skip_events || !may_raise_error_in(as_node(match.route.outputs)) ||
        !has_unseen_rows(match.rollup())) {
      return false;
    }
    plain_plan()->transientPlan = true;
    return true;
  }

  // Null if the roll-up may serve, and otherwise why it does not.
  const char* weigh(Match* match, bool is_whole_query) {
    if (match->misfit() != nullptr) return match->misfit();
    Route& route = match->route;
    const List* values = known_values(match->values, parameters_);
    const PeriodFit fit = PeriodFit::of(match->rollup(), with_values(route.chains, values),
                                        with_values(match->bounds, values));
    if (fit.has_failing_chain) return "an expression of the query's time fails for some times";
    if (fit.raw_share > kMostRawShare) return "its periods do not fit the query's times";
    route.raw_share = fit.raw_share;
    route.source_cost = cost_of_source(route.source);
    // The planner takes a range between two parameters for a two-hundredth of the table.
    if (may_get_wide_range_ && fit.has_unknown_bound) {
      cost_of_wide_range_ =
          std::min(route.source_cost, plain_plan()->planTree->total_cost / DEFAULT_RANGE_INEQ_SEL);
    }
    route.cost_without =
        clearly_gains(*match, is_whole_query) ? kWorkOfEvent * route.source_cost : plain_cost();
    match->cost = RouteEstimate::rough(match->rollup(), route, match->bounds != NIL).cost;

    // Conditions on keys can still make the roll-up's own rows cheap to read.
    const bool may_narrow = !is_whole_query || match->has_joins || match->has_other_conditions;
    const Cost least =
        may_narrow ? kLeastRouteCost + fit.raw_share * route.cost_without : match->cost;
    if (least >= route.cost_without) return kTableCostsLess;
    return may_meet_failing_row(*match) ? "it has yet to count some rows, and might fail on them"
                                        : nullptr;
  }

  void route(Query* original_level) {
    const char* obstacle =
        IsolationIsSerializable() ? "the transaction is SERIALIZABLE" : obstacle_in(original_level);
    Query* level = copy_of(original_level);
    if (obstacle == nullptr) flatten_wrappers(level);
    Match* best = nullptr;
    List* reasons = NIL;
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
        if (reason != nullptr) {
          reasons = lappend(reasons, reason_for(*rollup, reason));
          continue;
        }
        if (best == nullptr || match->cost < best->cost) std::swap(match, best);
        if (match != nullptr) {
          reasons = lappend(reasons, reason_for(match->rollup(), "another costs less"));
        }
      }
    }
    if (best == nullptr) {
      constexpr const char* kOutOfReach =
          "all (an outer join or a subquery stands between the source and the aggregates)";
      tell_of_passing_over(reasons != NIL ? reasons
                                          : lappend(NIL, makeString(pstrdup(kOutOfReach))));
      return;
    }
    best->route.passed_over = reasons;
    *original_level = *best->routed_level();
    taken_ = lappend(taken_, best);
  }

  Query* original_;
  Query* routed_;
  const char* text_;
  int options_;
  ParamListInfo parameters_;
  // The plan is for any values of the statement's parameters, and some values have been routed.
  bool may_get_wide_range_;
  PlannedStmt* plain_ = nullptr;
  Cost cost_of_wide_range_ = 0;
  List* taken_ = NIL;  // The Match of each level that has been routed.
};

// A roll-up's upkeep must read the table itself.
PlannedStmt* plan_with_rollups(Query* query, const char* text, int options,
                               ParamListInfo parameters) {
  const bool may_route = enable_rollups && query->commandType == CMD_SELECT &&
                         !query->hasModifyingCTE && query->rowMarks == NIL &&
                         text != kCoverageText && !InSecurityRestrictedOperation() &&
                         !IsParallelWorker() && levels_in(query) != NIL;
  return may_route ? Router(query, text, options, parameters).run()
                   : planner_after_routing(query, text, options, parameters);
}

void add_scan_path(PlannerInfo* root, RelOptInfo* relation, Index position, RangeTblEntry* entry) {
  if (next_paths_hook != nullptr) next_paths_hook(root, relation, position, entry);
  set_scan_paths(root, relation, entry);
}

}  // namespace

void init_routing() {
  define_planner_switch<&enable_rollups>(
      "hll.enable_rollups", "Enables the planner's use of roll-ups for queries on their sources.");
  RegisterCustomScanMethods(&kRollupScanMethods);
  // The statement that loads the library has passed the hook, and must not keep that plan.
  ResetPlanCache();
  planner_after_routing = planner_hook != nullptr ? planner_hook : standard_planner;
  planner_hook = plan_with_rollups;
  next_paths_hook = set_rel_pathlist_hook;
  set_rel_pathlist_hook = add_scan_path;
}

}  // namespace hll::pg
