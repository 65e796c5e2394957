#include <algorithm>

#include "pg/support/group_order.h"

extern "C" {
#include "catalog/pg_operator.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "utils/selfuncs.h"
}

namespace hll::pg {
namespace {

bool has_constant_key(const PlannerInfo* root) {
  const List* keys = get_sortgrouplist_exprs(root->parse->groupClause, root->processed_tlist);
  bool found = false;
  foreach_ptr (EquivalenceClass, equals, root->eq_classes) {
    foreach_ptr (EquivalenceMember, member, equals->ec_has_const ? equals->ec_members : NIL) {
      Node* value = as_node(member->em_expr);
      found |= list_member(keys, value) || list_member(keys, strip_implicit_coercions(value));
    }
  }
  return found;
}

// Whether each set contains the one before it, as in a ROLLUP. The planner has put the smallest
// first.
bool do_sets_nest(const List* sets) {
  for (int i = 1; i < list_length(sets); ++i) {
    if (list_difference_int(static_cast<List*>(list_nth(sets, i - 1)),
                            static_cast<List*>(list_nth(sets, i))) != NIL) {
      return false;
    }
  }
  return true;
}

// GROUPING() of all keys, which is larger the fewer keys a set has. Null if no order needs it.
Expr* rank_of_set(const PlannerInfo* root) {
  constexpr int kMostArguments = 31;
  const List* keys = root->parse->groupClause;
  if (root->numOrderedAggs == 0 || root->parse->groupingSets == NIL || keys == NIL ||
      list_length(keys) > kMostArguments) {
    return nullptr;
  }
  GroupingFunc* rank = makeNode(GroupingFunc);
  foreach_ptr (SortGroupClause, key, keys) {
    rank->refs = lappend_int(rank->refs, static_cast<int>(key->tleSortGroupRef));
  }
  return &rank->xpr;
}

// A subtotal comes after its parts, as a NULL in its place does.
List* pathkeys_of_sets(PlannerInfo* root) {
  List* clauses = NIL;
  foreach_ptr (Node, set, root->parse->groupingSets) {
    foreach_ptr (SortGroupClause, clause, root->parse->groupClause) {
      if (list_member_int(reinterpret_cast<List*>(set),
                          static_cast<int>(clause->tleSortGroupRef))) {
        clauses = list_append_unique_ptr(clauses, clause);
      }
    }
  }
  List* keys = make_pathkeys_for_sortclauses(root, clauses, root->processed_tlist);
  Expr* rank = rank_of_set(root);
  if (rank == nullptr) return keys;
#if PG_VERSION_NUM >= 160000
  return list_concat(keys, build_expression_pathkey(root, rank, Int4LessOperator, nullptr, true));
#else
  return list_concat(
      keys, build_expression_pathkey(root, rank, nullptr, Int4LessOperator, nullptr, true));
#endif
}

bool has_statistics(PlannerInfo* root, Node* key) {
  VariableStatData data;
  examine_variable(root, key, 0, &data);
  const bool found = HeapTupleIsValid(data.statsTuple) || data.isunique;
  ReleaseVariableStats(data);
  return found;
}

// The planner takes a computed key to have as many values as its columns, so it expects a group for
// each row from ts::date. Sorting that many would seem to cost more than the whole stock plan.
double likely_groups(PlannerInfo* root, double expected) {
  constexpr double kShareOfGuess = 0.1;
  List* known_keys = NIL;
  foreach_ptr (Node, key,
               get_sortgrouplist_exprs(root->parse->groupClause, root->processed_tlist)) {
    if (has_statistics(root, key)) known_keys = lappend(known_keys, key);
  }
  return std::max(estimate_num_groups(root, known_keys, expected, nullptr, nullptr),
                  clamp_row_est(kShareOfGuess * expected));
}

// Only its cost goes by the likely groups, since all paths of a relation must agree on its rows.
Path* sorted_by(PlannerInfo* root, Path* groups, List* keys) {
  const double expected = groups->rows;
  groups->rows = likely_groups(root, expected);
  Path* sorted = &create_sort_path(root, groups->parent, groups, keys, -1)->path;
  sorted->rows = groups->rows = expected;
  return sorted;
}

}  // namespace

bool leans_on_order_of_sets(const PlannerInfo* root) {
  const Query* level = root->parse;
  return PG_VERSION_NUM < 180000 && level->groupingSets != NIL &&
         (level->sortClause != NIL || level->distinctClause != NIL || level->hasWindowFuncs) &&
         has_constant_key(root);
}

bool can_keep_order_of_groups(const PlannerInfo* root) {
  const Query* level = root->parse;
  if (root->numOrderedAggs == 0 || level->groupingSets == NIL) return true;
  return !has_constant_key(root) && (level->sortClause != NIL || do_sets_nest(level->groupingSets));
}

PathTarget* with_column_for_order(const PlannerInfo* root, PathTarget* outputs) {
  Expr* rank = rank_of_set(root);
  if (rank == nullptr) return outputs;
  PathTarget* wider = copy_pathtarget(outputs);
  add_new_column_to_pathtarget(wider, rank);
  return wider;
}

Path* in_order_of_groups(PlannerInfo* root, Path* path, PathTarget* outputs) {
  if (root->numOrderedAggs == 0) return path;
#if PG_VERSION_NUM >= 160000
  List* keys = list_copy_head(root->group_pathkeys, root->num_groupby_pathkeys);
#else
  List* keys = root->group_pathkeys;
#endif
  if (root->parse->groupingSets != NIL) keys = pathkeys_of_sets(root);
  if (keys != NIL) path = sorted_by(root, path, keys);
  if (path->pathtarget == outputs) return path;
  return &create_projection_path(root, path->parent, path, outputs)->path;
}

}  // namespace hll::pg
