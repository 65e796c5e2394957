#include <utility>

#include "pg/batch/rows/inspection.h"
#include "pg/rollup/source/polling.h"
#include "pg/routing/equivalence.h"
#include "pg/routing/estimate.h"
#include "pg/routing/fences.h"
#include "pg/routing/match.h"
#include "pg/routing/reads.h"
#include "pg/routing/routed_node.h"
#include "pg/routing/router.h"
#include "pg/routing/scan_paths.h"
#include "pg/routing/timeline.h"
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

Node* reason_for(const char* rollup, const char* reason) {
  return as_node(makeString(psprintf("%s (%s)", rollup, reason)));
}

// The positions of the level's tables that have roll-ups. A level that reads a roll-up has none.
List* sources_in(const PlannerInfo* root) {
  List* sources = NIL;
  foreach_ptr (Placement, table, placements_in(root->parse->jointree)) {
    const RangeTblEntry* entry = rt_fetch(table->position, root->parse->rtable);
    if (rollups_on(entry) != NIL && root->simple_rel_array[table->position] != nullptr &&
        strcmp(entry->eref->aliasname, kGapsAlias) != 0) {
      sources = lappend_int(sources, table->position);
    }
  }
  return sources == NIL || reads_rollup(root) ? NIL : sources;
}

bool has_failing_condition(const PlannerInfo* root) {
  bool found = false;
  walk(as_node(root->parse->jointree), [&](Node* node) {
    Node* conditions = IsA(node, FromExpr)   ? castNode(FromExpr, node)->quals
                       : IsA(node, JoinExpr) ? castNode(JoinExpr, node)->quals
                                             : nullptr;
    found |= conditions != nullptr && can_fail_on_a_row(conditions);
    return true;
  });
  return found;
}

// Null if the statement as a whole may be routed.
const char* obstacle_above(const PlannerInfo* root) {
  if (IsolationIsSerializable()) return "the transaction is SERIALIZABLE";
  for (const PlannerInfo* level = root; level != nullptr; level = level->parent_root) {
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
        outputs_(plain_.pathtarget),
        level_(Level::of(root, outputs_->exprs, keys)),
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

  void consider(int table, const Rollup& rollup) {
    const char* reason = obstacle_for(table, rollup);
    Match* match = reason == nullptr ? create<Match>(level_, table, rollup, true) : nullptr;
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
  bool may_meet_failing_row(const Match& match) const {
    if (!match.route.may_skip_events || !may_raise_error_in(as_node(match.route.outputs)) ||
        !has_unseen_rows(match.rollup())) {
      return false;
    }
    return root_->glob->transientPlan = true;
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
    return may_meet_failing_row(*match) ? "it has yet to count some rows, and might fail on them"
                                        : nullptr;
  }

  // Only planning shows which conditions reach the scan, and how often that runs.
  Path* path_for(Match* match) const {
    match->route.passed_over = reasons_;
    return routed_path(root_, summary_, outputs_, level_, match->routed_query());
  }

  bool offer_path() {
    Path* path = path_for(best_);
    // With a large other table, a hash join by keys beats a scan for each of its rows.
    if (best_->is_lateral()) {
      auto* joined = create<Match>(level_, best_->table(), best_->rollup(), false);
      Path* other = weigh(joined) == nullptr ? path_for(joined) : path;
      if (other->total_cost < path->total_cost) path = other;
    }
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
  const Level level_;
  StatementRouting& statement_;
  Cost plain_cost_;
  Match* best_ = nullptr;
  List* reasons_ = NIL;
};

bool summarizes(const Query* level) {
  return level->hasAggs || level->groupClause != NIL || level->groupingSets != NIL ||
         level->distinctClause != NIL;
}

// Why the planner has not taken in a level that does not summarize its rows.
const char* why_apart(const PlannerInfo* root) {
  const Query* level = root->parse;
  if (level->hasWindowFuncs) return "a window function reads each event";
  if (level->hasDistinctOn) return "DISTINCT ON picks single events";
  if (level->limitCount != nullptr || level->limitOffset != nullptr) {
    return "a LIMIT or OFFSET picks single events";
  }
  if (level->sortClause != NIL) return "the events are sorted first; leave out that ORDER BY";
  if (level->hasTargetSRFs) return "a function makes rows from each event; group the events first";
  if (contain_volatile_functions(as_node(root->processed_tlist))) {
    return "the query calls a volatile function, which must see each event";
  }
  return "the events come through a UNION, a MATERIALIZED query, a security barrier or a subquery "
         "in an expression; aggregate them inside that";
}

}  // namespace

bool has_only_distinct(const PlannerInfo* root) {
  const Query* level = root->parse;
  return level->distinctClause != NIL && !level->hasDistinctOn && !level->hasWindowFuncs &&
         !level->hasAggs && level->groupClause == NIL && level->groupingSets == NIL &&
         !root->hasHavingQual;
}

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
  if (is_cheap || !Router(root, summary, keys, statement).run(sources)) {
    statement->needs_guards |= statement->has_lost_guards && has_failing_condition(root);
  }
}

void inspect_level(PlannerInfo* root, StatementRouting* statement) {
  if (!statement->wants_reasons && !statement->has_lost_guards) return;
  const Query* level = root->parse;
  const bool is_offered = level->hasAggs || level->groupClause != NIL || has_only_distinct(root);
  const bool reads_source = sources_in(root) != NIL;
  statement->needs_guards |= !is_offered && reads_source && has_failing_condition(root);
  bool is_summarized = false;
  for (const PlannerInfo* outer = root; outer != nullptr; outer = outer->parent_root) {
    is_summarized |= summarizes(outer->parse);
  }
  bool has_union = false;
  foreach_ptr (AppendRelInfo, part, root->append_rel_list) {
    has_union |= !OidIsValid(part->parent_reloid) &&
                 rollups_on(rt_fetch(part->child_relid, level->rtable)) != NIL;
  }
  const char* reason = has_union
                           ? "the events come through a UNION ALL; aggregate each part by itself"
                       : reads_source && !is_offered ? why_apart(root)
                                                     : nullptr;
  if (is_summarized && reason != nullptr) {
    statement->reasons = list_append_unique(statement->reasons, reason_for("all", reason));
  }
}

}  // namespace hll::pg
