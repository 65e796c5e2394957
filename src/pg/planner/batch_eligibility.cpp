#include "pg/planner/batch_eligibility.h"
#include "pg/batch/grouping/known_aggregates.h"
#include "pg/batch/rows/inspection.h"
#include "pg/routing/scan_paths.h"
#include "pg/support/group_order.h"

extern "C" {
#include "commands/extension.h"
#include "rewrite/rewriteManip.h"
}

namespace hll::pg {
namespace {

// Also notes whether the order of the rows matters.
bool takes_aggregates(GroupingPlan* plan) {
  foreach_ptr (Aggref, call, plan->aggregates) {
    const KnownAggregate* known = known_aggregate(call);
    if (known == nullptr) return false;
    const bool is_sorted = call->aggdistinct != NIL || call->aggorder != NIL;
    if (is_sorted && !counted_type_of(call)) return false;
    plan->is_order_sensitive = plan->is_order_sensitive || known->is_order_sensitive;
  }
  return true;
}

bool has_sketch(const GroupingPlan& plan) {
  bool found = false;
  foreach_ptr (Aggref, call, plan.aggregates) found |= known_aggregate(call)->is_sketch();
  return found;
}

// The library may be preloaded in a database whose owner has not asked for it.
bool may_count_exactly(const GroupingPlan& plan) {
  return plan.has_exact_count() && OidIsValid(get_extension_oid("hll", true));
}

List* group_clauses(PlannerInfo* root) {
#if PG_VERSION_NUM >= 160000
  return root->processed_groupClause;
#else
  return root->parse->groupClause;
#endif
}

// From 18 on, a key's Vars say that grouping sets can make them NULL. Those of the input do not.
Node* as_input([[maybe_unused]] PlannerInfo* root, Node* key) {
#if PG_VERSION_NUM >= 180000
  if (root->parse->hasGroupRTE && root->parse->groupingSets != NIL) {
    return remove_nulling_relids(key, bms_make_singleton(root->group_rtindex), nullptr);
  }
#endif
  return key;
}

List* positions_of(const List* references, const List* clauses) {
  List* positions = NIL;
  foreach_int (reference, references) {
    int position = 0;
    while (list_nth_node(SortGroupClause, clauses, position)->tleSortGroupRef !=
           static_cast<Index>(reference)) {
      ++position;
    }
    positions = lappend_int(positions, position);
  }
  return positions;
}

// PostgreSQL matches the select list to the node's keys by comparing expressions. It never matches
// a constant, and always takes the first of two equal keys. In a grouping set that makes such a key
// NULL, the output would then show a value.
bool can_tell_apart(List* keys) {
  foreach_ptr (Expr, key, keys) {
    if (is_scalar(key)) return false;
  }
  return list_length(list_concat_unique(NIL, keys)) == list_length(keys);
}

// The node computes a row's expressions once later rows have been read. By then a volatile function
// may have changed a setting that a stable one follows, such as the time zone.
bool depends_on_timing(Query* query, const GroupingPlan& plan) {
  foreach_ptr (Node, expression, list_concat_copy(plan.keys, plan.aggregates)) {
    if (contain_mutable_functions(expression) && !contain_volatile_functions(expression)) {
      return contain_volatile_functions(as_node(query));
    }
  }
  return false;
}

}  // namespace

bool find_batchable_grouping(PlannerInfo* root, List* outputs, List* having,
                             BatchableGrouping* grouping) {
  const Query* query = root->parse;
  List* clauses = group_clauses(root);
  *grouping = {};
  GroupingPlan& plan = grouping->plan;
  plan.has_group_by = query->groupClause != NIL || query->groupingSets != NIL;
  if (list_length(clauses) > kMostKeys) return false;
  List* keys = NIL;
  foreach_ptr (SortGroupClause, clause, clauses) {
    if (!clause->hashable) return false;
    Node* key = get_sortgroupclause_expr(clause, root->processed_tlist);
    keys = lappend(keys, key);
    plan.keys = lappend(plan.keys, as_input(root, key));
    plan.equalities = lappend_oid(plan.equalities, clause->eqop);
  }

  List* groupings = NIL;
  walk(as_node(list_concat_copy(outputs, having)), [&](Node* node) {
    if (list_member(keys, node)) return false;
    List** found = nullptr;
    if (IsA(node, Aggref)) found = &plan.aggregates;
    if (IsA(node, Var) || IsA(node, PlaceHolderVar)) found = &plan.carried;
    if (IsA(node, GroupingFunc)) found = &groupings;
    if (found != nullptr) *found = list_append_unique(*found, node);
    return found == nullptr;
  });
  if (root->hasNonSerialAggs || !takes_aggregates(&plan) ||
      !(has_sketch(plan) || reads_rollup(root) || may_count_exactly(plan)) ||
      !can_keep_order_of_groups(root) || depends_on_timing(root->parse, plan)) {
    return false;
  }

  if (query->groupingSets != NIL) {
    if (plan.is_order_sensitive || plan.carried != NIL || !can_tell_apart(keys) ||
        leans_on_order_of_sets(root)) {
      return false;
    }
    foreach_ptr (List, set, query->groupingSets) {
      int mask = 0;
      foreach_int (position, positions_of(set, clauses)) mask |= 1 << position;
      plan.sets = lappend_int(plan.sets, mask);
    }
  }
  foreach_ptr (GroupingFunc, call, groupings) {
    // Without grouping sets it is 0, and its keys may have been dropped.
    plan.groupings =
        lappend(plan.groupings, plan.sets == NIL ? NIL : positions_of(call->refs, clauses));
  }
  grouping->result_row =
      list_concat(list_concat(list_concat(keys, plan.aggregates), plan.carried), groupings);
  return true;
}

}  // namespace hll::pg
