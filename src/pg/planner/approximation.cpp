// Before a query is planned, each count(DISTINCT x) in it becomes hll_count_distinct(x), provided
// that the estimate cannot be stored and is not known to be the slower way. This file judges the
// query's own expressions. approximation_client.h says whether its rows go to a client, and
// approximation_tables.h and approximation_plans.h where the exact count is better.
#include "pg/planner/approximation.h"
#include "pg/batch/grouping/sketch_recipe.h"
#include "pg/planner/approximation_client.h"
#include "pg/planner/approximation_plans.h"
#include "pg/planner/approximation_tables.h"
#include "pg/support/catalog.h"
#include "pg/support/nodes.h"
#include "pg/support/settings.h"
#include "pg/values/value_hasher.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "optimizer/optimizer.h"
#include "optimizer/planner.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

bool approximates = false;
planner_hook_type next_planner = nullptr;

bool can_hash(Node* value, Oid collation) {
  if (IsA(value, RowExpr)) {
    foreach_ptr (Node, field, castNode(RowExpr, value)->args) {
      if (!can_hash(field, exprCollation(field))) return false;
    }
    return true;
  }
  // The fields of any other anonymous row are known only at run time, when one that cannot be
  // hashed would fail the query.
  return get_typtype(exprType(value)) != TYPTYPE_PSEUDO &&
         ValueHasher::supports(exprType(value), collation);
}

bool is_hashable_distinct_count(const Aggref* call) {
  return call->aggfnoid == F_COUNT_ANY && call->aggdistinct != NIL &&
         can_hash(as_node(linitial_node(TargetEntry, call->args)->expr), call->inputcollid);
}

// The writes that contain_volatile_functions() misses: row locks, and whatever a user's aggregate
// or a domain's constraint calls.
bool may_hide_a_write(Node* node) {
  const auto is_users = [](Oid function) {
    return function >= FirstNormalObjectId && !is_sketch_aggregate(function);
  };
  if (IsA(node, Aggref)) return is_users(castNode(Aggref, node)->aggfnoid);
  if (IsA(node, WindowFunc)) {
    return castNode(WindowFunc, node)->winagg && is_users(castNode(WindowFunc, node)->winfnoid);
  }
  return (IsA(node, CoerceToDomain) &&
          castNode(CoerceToDomain, node)->resulttype >= FirstNormalObjectId) ||
         (IsA(node, Query) && castNode(Query, node)->rowMarks != NIL);
}

struct CountSearch {
  List* counts;
  const Query* level;  // The innermost query around the node.
};

// Collects the counts that are worth a sketch. Stops, and returns true, at a possible write.
bool find_counts(Node* node, void* state) {
  if (node == nullptr) return false;
  if (may_hide_a_write(node)) return true;
  auto* search = static_cast<CountSearch*>(state);
  const auto self = as_callback<Walker>(find_counts);
  if (IsA(node, Aggref) && is_hashable_distinct_count(castNode(Aggref, node)) &&
      !has_tiny_groups(search->level)) {
    search->counts = lappend(search->counts, node);
  }
  if (!IsA(node, Query)) return expression_tree_walker(node, self, search);

  Query* query = castNode(Query, node);
  const Query* outer = search->level;
  search->level = query;
  // Policies and security barriers are skipped: a reader's setting must not decide what it may see.
  foreach_ptr (RangeTblEntry, table, query->rtable) {
    RangeTblEntry without_policies = *table;
    without_policies.securityQuals = NIL;
    if (!table->security_barrier && range_table_entry_walker(&without_policies, self, search, 0)) {
      return true;
    }
  }
  const bool may_write = query_tree_walker(query, self, search, QTW_IGNORE_RANGE_TABLE);
  search->level = outer;
  return may_write;
}

// The Aggrefs of the query that may become estimates.
List* approximable_counts(Query* query) {
  if (query->commandType != CMD_SELECT || query->hasModifyingCTE) return NIL;
  CountSearch search{};
  if (find_counts(as_node(query), &search) || search.counts == NIL ||
      contain_volatile_functions(as_node(query)) || involves_other_servers(query)) {
    return NIL;
  }
  return search.counts;
}

void replace_counts(const List* counts, Oid estimator) {
  foreach_ptr (Aggref, call, counts) {
    call->aggfnoid = estimator;
    call->aggdistinct = call->aggorder = NIL;
    linitial_node(TargetEntry, call->args)->ressortgroupref = 0;
  }
}

template <typename Planner>
PlannedStmt* plan_with_estimates(Query* query, const List* counts, Planner plan) {
  const Oid estimator = own_function("hll_count_distinct", {ANYOID});
  if (!OidIsValid(estimator) || !may_call(estimator)) return plan(query);

  Query* original = copy_of(query);
  replace_counts(counts, estimator);
  PlannedStmt* approximate = plan(query);
  if (scans_foreign_table(approximate)) return plan(original);
  if (!may_lose_to_index_order(approximate)) return approximate;
  PlannedStmt* exact = plan(original);
  return wins_by_index_order(exact, approximate) ? exact : approximate;
}

PlannedStmt* plan_query(Query* query, const char* text, int options, ParamListInfo parameters) {
  const auto plan = [&](Query* version) {
    return next_planner(version, text, options, parameters);
  };
  const List* counts =
      approximates && is_planned_for_client(text) ? approximable_counts(query) : NIL;
  if (counts == NIL) return plan(query);

  PlannedStmt* result = plan_with_estimates(query, counts, plan);
  // Whether the estimator may be called depends on the role.
  result->dependsOnRole = true;
  return result;
}

}  // namespace

void approximate_as_for_client(Query* query) {
  if (!approximates) return;
  replace_counts(approximable_counts(query), own_function("hll_count_distinct", {ANYOID}));
}

void init_approximation() {
  define_planner_switch<&approximates>("hll.approximate_count_distinct",
                                       "Answers count(DISTINCT x) as hll_count_distinct(x).");
  next_planner = planner_hook != nullptr ? planner_hook : standard_planner;
  planner_hook = plan_query;
  watch_prepared_statements(&approximates);
}

}  // namespace hll::pg
