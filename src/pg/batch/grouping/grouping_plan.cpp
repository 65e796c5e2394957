#include <initializer_list>

#include "pg/batch/grouping/aggregate_catalog.h"
#include "pg/batch/grouping/grouping_plan.h"
#include "pg/batch/grouping/known_aggregates.h"
#include "pg/batch/grouping/sketch_recipe.h"
#include "pg/batch/rows/inspection.h"
#include "pg/support/catalog.h"

extern "C" {
#include "port/pg_bitutils.h"
}

namespace hll::pg {
namespace {

bool reads_only_columns(Node* expression) {
  bool only_columns = true;
  walk(expression, [&](Node* node) {
    only_columns = only_columns && !IsA(node, PlaceHolderVar) &&
                   !(IsA(node, Var) && castNode(Var, node)->varno != OUTER_VAR);
    return true;
  });
  return only_columns;
}

}  // namespace

void GroupingPlan::add_aggregate(Aggref* unplanned) {
  Aggref* call = castNode(Aggref, expression_planner(&unplanned->xpr));
  call->aggtransno = list_length(aggregates);
  // The state type of min and max is polymorphic for arrays and enums.
  const Oid state = AggregateEntry::of(call->aggfnoid).state_type;
  call->aggtranstype = IsPolymorphicType(state) ? call->aggtype : state;
  aggregates = lappend(aggregates, call);
}

bool GroupingPlan::may_split_groups() const {
  bool found = false;
  foreach_ptr (Aggref, call, aggregates) found |= is_own_function(call->aggfnoid, "hll_rollup_set");
  return found;
}

bool GroupingPlan::has_exact_count() const {
  bool found = false;
  foreach_ptr (Aggref, call, aggregates) found |= is_exact_count(call);
  return found;
}

bool GroupingPlan::bind_to_columns(const List* columns, GroupingPlan* bound) const {
  // The input computes a volatile key once. An aggregate or another key with the same text must
  // have its own value, and would be given that one.
  if (contain_volatile_functions(as_node(aggregates)) ||
      (contain_volatile_functions(as_node(keys)) &&
       list_length(list_concat_unique(NIL, keys)) < list_length(keys))) {
    return false;
  }
  *bound = *this;
  for (List** part : {&bound->conditions, &bound->keys, &bound->aggregates, &bound->carried}) {
    *part = castNode(List, replace_by_columns(as_node(*part), columns));
    fix_opfuncids(as_node(*part));
    if (!reads_only_columns(as_node(*part)) || !suits_batches(as_node(*part))) return false;
  }
  // A sketch's option, such as (SELECT 12), may happen to be a column too.
  foreach_ptr (Aggref, call, bound->aggregates) {
    for (int i = 1; is_sketch_aggregate(call->aggfnoid) && i < list_length(call->args); ++i) {
      if (!is_scalar(list_nth_node(TargetEntry, call->args, i)->expr)) return false;
    }
  }
  return true;
}

List* GroupingPlan::source_sets() const {
  List* sources = list_copy(sets);
  List* made_from_rows = NIL;
  const bool may_derive = sets != NIL && !has_exact_count();
  for (int size = list_length(keys); size >= 0; --size) {
    for (int set = 0; set < list_length(sets); ++set) {
      const int mask = list_nth_int(sets, set);
      if (pg_popcount32(mask) != size) continue;
      // The last that contains it has the fewest keys, and so probably the fewest groups.
      int source = set;
      foreach_int (other, made_from_rows) {
        if ((mask & ~list_nth_int(sets, other)) == 0) source = other;
      }
      if (source == set && may_derive) made_from_rows = lappend_int(made_from_rows, set);
      lfirst_int(list_nth_cell(sources, set)) = source;
    }
  }
  return sources;
}

List* GroupingPlan::packed() const {
  List* flags = lappend_int(lappend_int(NIL, has_group_by), is_order_sensitive);
  List* parts = NIL;
  for (List* part : {conditions, keys, equalities, aggregates, carried, sets, groupings, flags}) {
    parts = lappend(parts, part);
  }
  return parts;
}

GroupingPlan GroupingPlan::unpacked(const List* packed) {
  const auto part = [=](int i) { return static_cast<List*>(list_nth(packed, i)); };
  const auto flag = [&](int i) { return list_nth_int(part(7), i) != 0; };
  return {part(0), part(1), part(2), part(3), part(4), part(5), part(6), flag(0), flag(1)};
}

}  // namespace hll::pg
