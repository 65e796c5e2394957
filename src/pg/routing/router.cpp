#include <utility>

#include "pg/rollup/source/polling.h"
#include "pg/routing/equivalence.h"
#include "pg/routing/estimate.h"
#include "pg/routing/fences.h"
#include "pg/routing/match.h"
#include "pg/routing/reasons.h"
#include "pg/routing/routed_node.h"
#include "pg/routing/router.h"
#include "pg/routing/scan_paths.h"
#include "pg/routing/sources.h"
#include "pg/routing/timeline.h"
#include "pg/support/group_order.h"
#include "pg/support/neighbours.h"

extern "C" {
#include "access/xact.h"
#include "optimizer/pathnode.h"
#include "parser/parsetree.h"
#include "utils/selfuncs.h"
}

namespace hll::pg {
namespace {

constexpr const char* kTableCostsLess = "reading the table costs less";

// Null if the statement as a whole may be routed.
const char* obstacle_above(const PlannerInfo* root) {
  if (IsolationIsSerializable()) return "the transaction is SERIALIZABLE";
  // Each routed level plans its subqueries once more, so the time would double with each depth.
  constexpr int kMostRoutedAbove = 1;
  int routed_above = 0;
  for (const PlannerInfo* level = root; level != nullptr; level = level->parent_root) {
    routed_above += int{reads_rollup(level)};
    if (routed_above > kMostRoutedAbove) return "two queries around it are routed already";
    if (level->parse->commandType != CMD_SELECT || level->parse->hasModifyingCTE) {
      return "the statement changes rows";
    }
    if (level->parse->rowMarks != NIL) return "the statement locks rows";
  }
  return nullptr;
}

// Names the first of the query's expressions that is to blame by itself.
const char* why_periods_misfit(const Match& match, const List* values) {
  const List* chains = list_difference(match.route.chains, match.bounds);
  foreach_ptr (Node, chain, chains) {
    if (PeriodFit::of(match.rollup(), with_values(lappend(NIL, chain), values), NIL).raw_share <=
        kMostRawShare) {
      continue;
    }
    if (IsA(chain, Var)) {
      return "the query needs each event's own time, in a way that no period stands for";
    }
    return psprintf("%s changes within its periods; use a time key that is finer, or in that zone",
                    match.text_of_routes(chain));
  }
  return "most of the query's times lie in periods that its bounds cut, or that have expired";
}

class Router {
 public:
  Router(PlannerInfo* root, RelOptInfo* summary, const List* keys, StatementRouting* statement)
      : root_(root),
        summary_(summary),
        plain_(*static_cast<Path*>(linitial(summary->pathlist))),
        // The planner sets no outputs for a distinct relation.
        outputs_(has_only_distinct(root) ? plain_.pathtarget : summary->reltarget),
        sorted_outputs_(with_column_for_order(root, outputs_)),
        level_(Level::of(root, sorted_outputs_->exprs, keys)),
        statement_(*statement),
        plain_cost_(plain_.total_cost) {}

  // Returns whether the level is likely to read a roll-up.
  bool run(const List* sources) {
    foreach_int (table, sources) {
      const RangeTblEntry* entry = rt_fetch(table, root_->parse->rtable);
      foreach_oid (description, rollups_on(entry)) {
        const Rollup* rollup = Rollup::try_open(description);
        if (rollup != nullptr && rollup->source == entry->relid) consider(table, *rollup);
      }
    }
    if (best_ != nullptr && offer_path()) return true;
    if (best_ != nullptr) pass_over(best_->rollup(), kTableCostsLess);
    statement_.reasons = list_concat_unique(statement_.reasons, reasons_);
    // A generic plan that looked cheap would be kept even for ranges that a roll-up serves better.
    if (plain_cost_ > plain_.total_cost) {
      statement_.cost_of_wide_range = std::max(statement_.cost_of_wide_range, plain_cost_);
    }
    return false;
  }

 private:
  void pass_over(const Rollup& rollup, const char* reason) {
    reasons_ = lappend(reasons_, reason_for(rollup.name, reason));
  }

  const char* obstacle_for(int table, const Rollup& rollup) const {
    if (rollup.fault != nullptr || rollup.why_detached() != nullptr) return "it is detached";
    if (is_polled(rollup)) return "it is polled";
    if (const char* obstacle = obstacle_above(root_)) return obstacle;
    if (leans_on_order_of_sets(root_)) {
      return "WHERE fixes a key of the grouping sets, and PostgreSQL may then sort them wrongly; "
             "take that key out of the sets";
    }
    if (!can_keep_order_of_groups(root_)) {
      return "its grouping sets would come in another order; add ORDER BY, and keep a key that "
             "WHERE fixes out of the sets";
    }
    if (root_->simple_rel_array[table]->lateral_referencers != nullptr) {
      return "a LATERAL item in the query's FROM reads each event; group the events in a subquery "
             "first";
    }
    foreach_ptr (RangeTblEntry, entry, level_.query->rtable) {
      if (entry->rtekind == RTE_RELATION && is_distributed(entry->relid)) {
        return "the query joins a distributed table";
      }
    }
    return level_.obstacle;
  }

  // Listing a set's members costs more than merging sets, so it is the second choice.
  Match* match_for(int table, const Rollup& rollup) const {
    auto* merging = create<Match>(level_, table, rollup, nullptr, true);
    foreach_ptr (ListedSet, set, merging->misfit() == nullptr ? NIL : ListedSet::all_in(rollup)) {
      auto* listing = create<Match>(level_, table, rollup, set, true);
      if (listing->misfit() == nullptr) return listing;
    }
    return merging;
  }

  void consider(int table, const Rollup& rollup) {
    const char* reason = obstacle_for(table, rollup);
    Match* match = reason == nullptr ? match_for(table, rollup) : nullptr;
    if (reason == nullptr) reason = weigh(match);
    if (reason != nullptr) {
      pass_over(rollup, reason);
      return;
    }
    if (best_ == nullptr || match->cost < best_->cost) std::swap(match, best_);
    if (match != nullptr) pass_over(match->rollup(), "another costs less");
  }

  // With an example in the place of each value that changes from one run of the scan to the next.
  List* likely_values(const Match& match, bool* has_varying_value) const {
    List* values = known_values(match.values, root_->glob->boundParams);
    for (int i = 0; i < list_length(values); ++i) {
      auto* value = static_cast<Node*>(list_nth(match.values, i));
      if (!varies(value, level_.outer_parameters)) continue;
      *has_varying_value = true;
      if (Node* example = example_of(value)) lfirst(list_nth_cell(values, i)) = example;
    }
    return values;
  }

  // A gap is grouped by the roll-up's own expressions. If the query guards one of them, that is
  // safe only where the roll-up has shown that it succeeds.
  static bool may_meet_failing_row(const Match& match) {
    return match.route.may_skip_events && may_raise_error_in(as_node(match.route.outputs)) &&
           has_unseen_rows(match.rollup());
  }

  // Null if the roll-up may serve, and otherwise why it does not.
  const char* weigh(Match* match) {
    if (match->misfit() != nullptr) return match->misfit();
    Route& route = match->route;
    bool runs_often = false;
    const List* values = likely_values(*match, &runs_often);
    const PeriodFit fit = PeriodFit::of(match->rollup(), with_values(route.chains, values),
                                        with_values(match->bounds, values));
    if (fit.has_failing_chain) return "an expression of the query's time fails for some times";
    if (fit.raw_share > kMostRawShare) return why_periods_misfit(*match, values);
    route.raw_share = fit.raw_share;
    if (const ListedSet* set = match->listed()) {
      route.members_in_row = set->likely_members(match->rollup(), root_, match->table());
    }
    route.source_cost = cost_of_source(route.source);
    // The planner takes a range between two parameters for a two-hundredth of the table.
    const Cost of_wide_range = std::max(
        plain_.total_cost, std::min(route.source_cost, plain_.total_cost / DEFAULT_RANGE_INEQ_SEL));
    if (statement_.may_get_wide_range && fit.has_unknown_bound) plain_cost_ = of_wide_range;
    route.cost_without = runs_often ? of_wide_range : plain_cost_;
    match->cost = RouteEstimate::rough(match->rollup(), route, match->bounds != NIL).cost;

    // Conditions on keys can still make the roll-up's own rows cheap to read.
    const bool may_narrow = match->has_joins || match->has_other_conditions;
    const Cost least = may_narrow ? kLeastRouteCost + fit.raw_share * plain_cost_ : match->cost;
    if (!runs_often && least >= plain_cost_) return kTableCostsLess;
    if (!may_meet_failing_row(*match)) return nullptr;
    // A refresh ends that, so the plan must not be kept.
    root_->glob->transientPlan = true;
    return "it has yet to count some rows, and might fail on them";
  }

  // Only planning shows which conditions reach the scan, and how often that runs.
  Path* path_for(Match* match) const {
    match->route.passed_over = reasons_;
    Path* path = routed_path(root_, summary_, sorted_outputs_, level_, match->routed_query());
    // The planner has statistics for the source's column, and none for the members.
    if (match->listed() != nullptr) {
      const double members = RouteEstimate::rough(match->rollup(), match->route, false).rows;
      path->rows = std::min(plain_.rows, std::max(path->rows, members));
    }
    return path;
  }

  bool offer_path() {
    Path* path = path_for(best_);
    // With a large other table, a hash join by keys beats a scan for each of its rows.
    if (best_->is_lateral()) {
      auto* joined = create<Match>(level_, best_->table(), best_->rollup(), best_->listed(), false);
      Path* other = weigh(joined) == nullptr ? path_for(joined) : path;
      if (other->total_cost < path->total_cost) path = other;
    }
    path = in_order_of_groups(root_, path, outputs_);
    if (path->total_cost >= plain_cost_) return false;
    // A plain path stays if a LIMIT could make it the cheapest, unless it only looks cheap.
    List* paths = lappend(NIL, path);
    foreach_ptr (Path, plain, plain_cost_ > plain_.total_cost ? NIL : summary_->pathlist) {
      if (plain->startup_cost < path->total_cost) paths = lappend(paths, plain);
    }
    summary_->pathlist = paths;
    // The routes have gone by the role's rights to functions.
    root_->glob->dependsOnRole = true;
    statement_.needs_guards |= best_->has_failing_condition;
    return statement_.has_routed = true;
  }

  PlannerInfo* root_;
  RelOptInfo* summary_;
  const Path plain_;  // The cheapest that the planner has.
  PathTarget* outputs_;
  PathTarget* sorted_outputs_;  // Those, and what it takes to put them in order.
  const Level level_;
  StatementRouting& statement_;
  Cost plain_cost_;
  Match* best_ = nullptr;
  List* reasons_ = NIL;
};

}  // namespace

void route_level(PlannerInfo* root, RelOptInfo* summary, const List* keys,
                 StatementRouting* statement) {
  if (summary->pathlist == NIL) return;
  // A narrow query is seldom worth the matching, unless it runs for each row of an outer one.
  const bool is_cheap =
      static_cast<Path*>(linitial(summary->pathlist))->total_cost < kLeastRouteCost &&
      outer_parameters_of(root) == nullptr && !statement->may_get_wide_range &&
      !statement->wants_reasons;
  const List* sources = is_cheap && !statement->has_lost_guards ? NIL : sources_in(root);
  if (sources == NIL) return;
  const bool is_routed = !is_cheap && Router(root, summary, keys, statement).run(sources);
  // The match has judged a routed level's conditions, and knows more of those on keys and times.
  statement->needs_guards |=
      statement->has_lost_guards &&
      (has_failing_early_value(root) || (!is_routed && has_failing_condition(root)));
}

void inspect_level(PlannerInfo* root, StatementRouting* statement) {
  if (statement->has_lost_guards && !has_grouping(root->parse) && !has_only_distinct(root) &&
      sources_in(root) != NIL) {
    statement->needs_guards |= has_failing_condition(root) || has_failing_early_value(root);
  }
  if (const char* reason = statement->wants_reasons ? why_events_stay_apart(root) : nullptr) {
    statement->reasons = list_append_unique(statement->reasons, reason_for(kAnyRollup, reason));
  }
}

}  // namespace hll::pg
