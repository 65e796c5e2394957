#include "pg/routing/placement.h"
#include "pg/rollup/query/outline.h"

namespace hll::pg {
namespace {

// The planner keeps conditions as a List, and a query that is yet to be planned as one expression.
Placement meeting(Placement place, Node* conditions) {
  const bool is_list = conditions != nullptr && IsA(conditions, List);
  place.conditions = list_concat_copy(
      place.conditions, is_list ? castNode(List, conditions) : conjuncts_of(as_expr(conditions)));
  return place;
}

// A row that a condition further up rejects has still kept NULLs from taking its place.
Placement nulled_by(Placement place, const JoinExpr* join) {
  place.conditions = NIL;
  place.nulling_joins = bms_add_member(bms_copy(place.nulling_joins), join->rtindex);
  place.is_in_full_join |= join->jointype == JOIN_FULL;
  return place;
}

void add_placements(Node* tree, Placement place, List** found) {
  check_stack_depth();
  if (IsA(tree, RangeTblRef)) {
    place.position = castNode(RangeTblRef, tree)->rtindex;
    *found = lappend(*found, create<Placement>(place));
    return;
  }
  if (IsA(tree, FromExpr)) {
    foreach_ptr (Node, item, castNode(FromExpr, tree)->fromlist) {
      add_placements(item, meeting(place, castNode(FromExpr, tree)->quals), found);
    }
    return;
  }
  // The planner has turned each right join into a left one.
  const JoinExpr* join = castNode(JoinExpr, tree);
  Placement left = place;
  Placement right = place;
  if (join->jointype == JOIN_INNER || join->jointype == JOIN_SEMI) {
    left = right = meeting(place, join->quals);
  } else if (join->jointype == JOIN_FULL) {
    left = right = nulled_by(place, join);
  } else {
    right = meeting(nulled_by(place, join), join->quals);
  }
  right.is_only_probed |= join->jointype == JOIN_SEMI || join->jointype == JOIN_ANTI;
  add_placements(join->larg, left, found);
  add_placements(join->rarg, right, found);
}

}  // namespace

List* placements_in(FromExpr* tree) {
  List* found = NIL;
  add_placements(as_node(tree), {}, &found);
  return found;
}

Bitmapset* preserved_tables_in(const List* placements) {
  Bitmapset* tables = nullptr;
  foreach_ptr (Placement, each, placements) {
    if (each->is_preserved()) tables = bms_add_member(tables, each->position);
  }
  return tables;
}

}  // namespace hll::pg
