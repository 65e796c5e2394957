// These queries go to the planner directly, since debug_print_plan would show the times in them to
// a reader who may not see those rows.
#include "pg/routing/reads.h"
#include "pg/batch/rows/inspection.h"
#include "pg/routing/costs.h"
#include "pg/support/catalog.h"
#include "pg/times/time_chain.h"

extern "C" {
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_oper.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

void add_conditions(Query* query, const List* conditions) {
  query->jointree->quals = as_node(make_ands_explicit(list_concat(
      make_ands_implicit(reinterpret_cast<Expr*>(query->jointree->quals)), copy_of(conditions))));
}

TargetEntry* add_output(Query* query, Expr* value, bool is_shown) {
  TargetEntry* output =
      makeTargetEntry(copy_of(value), list_length(query->targetList) + 1, nullptr, !is_shown);
  query->targetList = lappend(query->targetList, output);
  return output;
}

void group_by(Query* query, TargetEntry* output) {
  SortGroupClause* clause = makeNode(SortGroupClause);
  clause->tleSortGroupRef = output->ressortgroupref = output->resno;
  get_sort_group_operators(exprType(as_node(output->expr)), false, true, false, &clause->sortop,
                           &clause->eqop, nullptr, &clause->hashable);
  query->groupClause = lappend(query->groupClause, clause);
}

// The planner would take an index range from the query's bounds, and only filter it by the gaps. It
// would also multiply the selectivities of the two, and take thousands of rows for a few. It does
// not look into COALESCE.
Expr* hidden_from_planner(Expr* condition) {
  return first_not_null({condition, as_expr(makeBoolConst(false, false))});
}

// It is not rewritten, so it sees all rows. The reader's policies are applied to its result.
Query* query_of_events(const Route& route, const TimeSet& times) {
  Query* query = nullptr;
  Owner{owner_of(route.source), "Default"}.run([&] {
    const char* time =
        route.time == nullptr ? nullptr : sql_name_of_column(route.source, route.time->varattno);
    // A group without keys must not come from no events.
    query = analyze_select(psprintf(
        "SELECT FROM %s%s %s WHERE %s HAVING count(*) > 0", route.has_children ? "" : "ONLY ",
        sql_name(route.source), kGapsAlias,
        time == nullptr ? "true" : times.contains_sql(time, getBaseType(route.time->vartype))));
  });
  check_rights_as(query, owner_of(route.source));
  return query;
}

// What the events must be grouped by, so that each chain is constant over a group. Where a chain
// could raise an error that the plain plan would not meet, the time itself takes its place.
List* keys_for_chains(const Route& route, const TimeSet& gaps) {
  TimeSet ordinary;
  ordinary.add(kOrdinaryTimes);
  const bool has_only_ordinary_times =
      std::all_of(gaps.begin(), gaps.end(), [&](TimeSpan gap) { return ordinary.covers(gap); });
  const List* true_for_all =
      castNode(List, eval_const_expressions(nullptr, as_node(route.conditions)));
  List* keys = NIL;
  foreach_ptr (Expr, chain, route.chains) {
    if (TimeChain::unless_failing(as_node(chain)) == nullptr) return lappend(NIL, route.time);
    if (list_member(true_for_all, eval_const_expressions(nullptr, as_node(chain)))) continue;
    if (has_only_ordinary_times || !route.may_skip_events || !can_fail_on_a_row(as_node(chain))) {
      keys = lappend(keys, chain);
      continue;
    }
    auto* is_ordinary = reinterpret_cast<Expr*>(query_of_events(route, ordinary)->jointree->quals);
    keys = lappend(keys, only_where(is_ordinary, chain));
    keys = list_append_unique(keys, only_where(make_notclause(is_ordinary), &route.time->xpr));
  }
  return keys;
}

PlannedStmt* plan_of_groups(const Route& route, const TimeSet& gaps, const List* more_keys) {
  Query* query = query_of_events(route, gaps);
  const bool has_several_gaps = gaps.end() - gaps.begin() > 1;
  foreach_ptr (Expr, condition, route.conditions) {
    const bool spans_gaps = has_several_gaps && bounds_in(as_node(condition), route.time) != NIL;
    const bool hides = spans_gaps || misleads_pruning(condition, route.time);
    add_conditions(query, lappend(NIL, hides ? hidden_from_planner(condition) : condition));
  }
  foreach_ptr (Expr, value, route.outputs) {
    TargetEntry* output = add_output(query, value, true);
    if (!contain_agg_clause(as_node(value)) && !is_scalar(value)) group_by(query, output);
  }
  foreach_ptr (Expr, key, more_keys) group_by(query, add_output(query, key, false));
  // A scan of several ranges is priced so high that sorting its rows seems as good as hashing them.
  PlannedStmt* plan = nullptr;
  with_own_settings([&] {
    set_for_now("enable_sort", "off");
    plan = planner(query, kCoverageText, CURSOR_OPT_PARALLEL_OK, nullptr);
  });
  return plan;
}

}  // namespace

PlannedStmt* plan_of_stored_rows(const Rollup& rollup, const Route& route, TimeSpan range) {
  const auto plan_up_to = [&](const char* column, const List* conditions) {
    Query* query = rollup.owners_query(
        psprintf("SELECT earliest, latest, ctid FROM %s WHERE origin = " INT64_FORMAT
                 " AND kind = %s AND latest >= " INT64_FORMAT " AND %s <= " INT64_FORMAT,
                 rollup.stored_sql(), rollup.origin, kind_sql(RowKind::kLive), range.earliest,
                 column, range.latest));
    add_conditions(query, conditions);
    return planner(query, kCoverageText, 0, nullptr);
  };
  PlannedStmt* plan = plan_up_to("earliest", route.group_conditions);
  const bool has_bound = range.earliest > kInfinitePast || range.latest < kInfiniteFuture;
  if (!has_bound || plan->planTree->total_cost < kLeastRouteCost) return plan;

  // The planner overprices a range of times. It takes the two ends of a row's span for independent,
  // and does not know that the rows are stored in the order of time.
  const double rows = plan_up_to("latest", NIL)->planTree->plan_rows;
  const Cost cost = cost_of_neighbouring_rows(rollup.description.stored, rows);
  if (cost >= plan->planTree->total_cost) return plan;
  if (IsA(plan->planTree, SeqScan)) {
    with_index_scans([&] { plan = plan_up_to("earliest", route.group_conditions); });
  }
  plan->planTree->total_cost = cost;
  plan->planTree->plan_rows = std::min(plan->planTree->plan_rows, rows);
  return plan;
}

PlannedStmt* plan_of_gaps(const Route& route, const TimeSet& gaps) {
  return plan_of_groups(route, gaps, keys_for_chains(route, gaps));
}

// The reader's rights have not been checked yet, and the planner would try the reader's operators
// on the statistics that the owner may see. So only leakproof conditions count.
Cost cost_of_only_gaps(const Route& route) {
  Route priced = route;
  priced.conditions = NIL;
  foreach_ptr (Node, condition, route.conditions) {
    if (!can_fail_on_a_row(condition)) priced.conditions = lappend(priced.conditions, condition);
  }
  TimeSet all;
  all.add(kAllTimes);
  return plan_of_groups(priced, all, NIL)->planTree->total_cost;
}

}  // namespace hll::pg
