#include "pg/support/group_order.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
}

namespace hll::pg {
namespace {

// As those of a ROLLUP do. The planner has put the smallest first.
bool do_sets_nest(const List* sets) {
  for (int i = 1; i < list_length(sets); ++i) {
    if (list_difference_int(static_cast<List*>(list_nth(sets, i - 1)),
                            static_cast<List*>(list_nth(sets, i))) != NIL) {
      return false;
    }
  }
  return true;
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
  return make_pathkeys_for_sortclauses(root, clauses, root->processed_tlist);
}

}  // namespace

bool can_keep_order_of_groups(const PlannerInfo* root) {
  const Query* level = root->parse;
  if (root->numOrderedAggs == 0 || level->groupingSets == NIL) return true;
  return !has_constant_key(root) && (level->sortClause != NIL || do_sets_nest(level->groupingSets));
}

Path* in_order_of_groups(PlannerInfo* root, Path* path) {
  if (root->numOrderedAggs == 0) return path;
#if PG_VERSION_NUM >= 160000
  List* keys = list_copy_head(root->group_pathkeys, root->num_groupby_pathkeys);
#else
  List* keys = root->group_pathkeys;
#endif
  if (root->parse->groupingSets != NIL) keys = pathkeys_of_sets(root);
  return keys == NIL ? path : &create_sort_path(root, path->parent, path, keys, -1)->path;
}

}  // namespace hll::pg
