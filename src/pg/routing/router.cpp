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

// With or without workers.
Cost least_cost_of(const RelOptInfo* relation) {
  const Cost alone = relation->cheapest_total_path->total_cost;
  return relation->partial_pathlist == NIL
             ? alone
             : std::min(alone,
                        static_cast<Path*>(linitial(relation->partial_pathlist))->total_cost);
}

class Router {
 public:
  Router(PlannerInfo* root, const RelOptInfo* input, RelOptInfo* summary, const List* keys,
         StatementRouting* statement)
      : root_(root),
        input_(input),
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
    List* matches = NIL;
    foreach_int (table, sources) {
      if (Match* match = best_match_for(table)) matches = lappend(matches, match);
    }
    // Roll-ups of different tables leave different work, which only their plans show.
    Path* cheapest = nullptr;
    foreach_ptr (Match, match, matches) {
      Path* path = cheapest_path_for(match);
      if (cheapest != nullptr && path->total_cost >= cheapest->total_cost) continue;
      cheapest = path;
      best_ = match;
    }
    const bool is_routed = cheapest != nullptr && offer_path(cheapest);
    if (statement_.is_study) note_for_study(sources, is_routed);
    if (is_routed) return true;
    foreach_ptr (Match, match, matches) pass_over(match->rollup(), kTableCostsLess);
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

  void note_for_study(const List* sources, bool is_routed) {
    // A routed level plans its subqueries a second time.
    for (const PlannerInfo* level = root_; level != nullptr; level = level->parent_root) {
      if (reads_rollup(level)) return;
    }
    foreach_int (table, sources) {
      if (rt_fetch(table, root_->parse->rtable)->relid != studied_table) continue;
      const StudiedLevel studied{level_,
                                 table,
                                 obstacle_for(table),
                                 statement_.has_lost_guards,
                                 root_->simple_rel_array[table]->rows,
                                 plain_.total_cost,
                                 is_routed ? &best_->rollup() : nullptr,
                                 static_cast<Path*>(linitial(summary_->pathlist))->total_cost};
      statement_.studied_levels = lappend(statement_.studied_levels, create<StudiedLevel>(studied));
    }
  }

  const char* obstacle_for(int table, const Rollup& rollup) const {
    if (rollup.fault != nullptr || rollup.why_detached() != nullptr) return "it is detached";
    return is_polled(rollup) ? "it is polled" : obstacle_for(table);
  }

  const char* obstacle_for(int table) const {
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

  // Null if none of the table's roll-ups may serve.
  Match* best_match_for(int table) {
    const RangeTblEntry* entry = rt_fetch(table, root_->parse->rtable);
    Match* best = nullptr;
    foreach_oid (description, rollups_on(entry)) {
      const Rollup* rollup = Rollup::try_open(description);
      if (rollup == nullptr || rollup->source != entry->relid) continue;
      const char* reason = obstacle_for(table, *rollup);
      Match* match = reason == nullptr ? Match::best_for(level_, table, *rollup) : nullptr;
      if (reason == nullptr) reason = weigh(match);
      if (reason != nullptr) {
        pass_over(*rollup, reason);
        continue;
      }
      if (best == nullptr || match->cost < best->cost) std::swap(match, best);
      if (match != nullptr) pass_over(match->rollup(), "another costs less");
    }
    return best;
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
    const List* values = likely_values(match->values, root_->glob->boundParams,
                                       level_.outer_parameters, &runs_often);
    const PeriodFit fit = PeriodFit::of(match->rollup(), with_values(route.chains, values),
                                        with_values(match->bounds, values));
    if (fit.has_failing_chain) return "an expression of the query's time fails for some times";
    if (fit.raw_share > kMostRawShare) return why_periods_misfit(*match, values);
    route.raw_share = fit.raw_share;
    if (const ListedSet* set = match->listed()) {
      route.members_in_row = set->likely_members(match->rollup(), root_, match->table());
    }
    route.source_cost = cost_of_source(route.source);
    route.looks_up_events =
        least_cost_of(input_) < least_cost_of(root_->simple_rel_array[match->table()]);
    const Cost of_wide_range = with_wide_range(plain_.total_cost, route.source_cost);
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

  Path* cheapest_path_for(Match* match) {
    Path* path = path_for(match);
    if (!match->is_lateral()) return path;
    // With a large other table, a hash join by keys beats a scan for each of its rows.
    auto* joined = create<Match>(level_, match->table(), match->rollup(), match->listed(), false);
    Path* other = weigh(joined) == nullptr ? path_for(joined) : path;
    return other->total_cost < path->total_cost ? other : path;
  }

  bool offer_path(Path* path) {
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
  const RelOptInfo* input_;  // The level's joins.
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

void route_level(PlannerInfo* root, const RelOptInfo* input, RelOptInfo* summary, const List* keys,
                 StatementRouting* statement) {
  if (summary->pathlist == NIL) return;
  // A narrow query is seldom worth the matching, unless it runs for each row of an outer one.
  const bool is_cheap =
      static_cast<Path*>(linitial(summary->pathlist))->total_cost < kLeastRouteCost &&
      outer_parameters_of(root) == nullptr && !statement->may_get_wide_range &&
      !statement->wants_reasons && !statement->is_study;
  const List* sources = is_cheap && !statement->has_lost_guards ? NIL : sources_in(root);
  if (sources == NIL) return;
  const bool is_routed = !is_cheap && Router(root, input, summary, keys, statement).run(sources);
  // The match has judged a routed level's conditions, and knows more of those on keys and times.
  // A study leaves them to its own matches.
  const bool is_judged = is_routed || statement->is_study;
  statement->needs_guards |=
      statement->has_lost_guards &&
      (has_failing_early_value(root) || (!is_judged && has_failing_condition(root)));
}

void inspect_level(PlannerInfo* root, StatementRouting* statement) {
  if (statement->has_lost_guards && !has_grouping(root->parse) && !has_only_distinct(root) &&
      sources_in(root) != NIL) {
    statement->needs_guards |= has_failing_condition(root) || has_failing_early_value(root);
  }
  if (const char* reason =
          statement->wants_reasons || statement->is_study ? why_events_stay_apart(root) : nullptr) {
    foreach_ptr (RangeTblEntry, entry, root->parse->rtable) {
      if (entry->rtekind == RTE_RELATION && entry->relid == studied_table) {
        statement->why_apart = reason;
      }
    }
    statement->reasons = list_append_unique(statement->reasons, reason_for(kAnyRollup, reason));
  }
}

}  // namespace hll::pg
