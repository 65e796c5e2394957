#include "pg/routing/narrowing.h"
#include "pg/batch/rows/inspection.h"
#include "pg/routing/equivalence.h"
#include "pg/routing/level.h"
#include "pg/times/time_chain.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/restrictinfo.h"
}

namespace hll::pg {
namespace {

// The scan evaluates its values before its first row, so none may be the result of a subquery that
// the condition could skip. Its reads are planned with the values as constants, which also
// evaluates all that is computed from them.
bool can_leave_scan(Node* condition) {
  const auto must_stay = [](Node* node) {
    if (!may_skip_arguments(node)) return IsA(node, PlaceHolderVar);
    const bool may_fail = may_raise_error_in(node);
    return has_node(node, [=](Node* part) {
      return IsA(part, Param) && (may_fail || castNode(Param, part)->paramkind == PARAM_EXEC);
    });
  };
  return !contain_subplans(condition) && !contain_volatile_functions(condition) &&
         !has_node(condition, must_stay);
}

class Narrowing {
 public:
  Narrowing(NarrowedRoute* result, RelOptInfo* scan)
      : route_(result->route), values_(result->values), scan_(scan) {}

  // A condition that can fail may meet an event only if all that could guard it come along, and
  // only if no policy must come first. A bound narrows the range of times in any case.
  void add(RestrictInfo* restriction, bool has_all_guards) {
    Node* condition = as_node(restriction->clause);
    if (restriction->pseudoconstant) return;
    if (!can_leave_scan(condition) || has_measure(condition)) {
      route_.may_skip_events = true;
      return;
    }
    Node* of_event = with_columns(condition, [&](int position) {
      return list_nth_int(route_.columns, position) == kEarliestTimeColumn
                 ? as_node(route_.time)
                 : static_cast<Node*>(list_nth(route_.outputs, position));
    });
    const List* bounds = route_.time == nullptr ? NIL : bounds_in(of_event, route_.time);
    route_.bounds = list_concat_copy(route_.bounds, bounds);
    const bool is_harmless = !can_fail_on_a_row(condition);
    if (is_harmless || (has_all_guards && restriction_is_securely_promotable(restriction, scan_))) {
      route_.conditions = lappend(list_copy(route_.conditions), of_event);
    } else {
      route_.may_skip_events = true;
    }
    // A stored group can be outdated, and so have keys that no row of the table has.
    if (is_harmless) add_group_condition(condition);
  }

 private:
  bool has_measure(Node* condition) const {
    return has_node(condition, [&](Node* node) {
      if (!IsA(node, Var) || static_cast<Index>(castNode(Var, node)->varno) != scan_->relid) {
        return false;
      }
      const int position = castNode(Var, node)->varattno - 1;
      return list_nth_int(route_.columns, position) >= 0 &&
             contain_agg_clause(static_cast<Node*>(list_nth(route_.outputs, position)));
    });
  }

  // `column_at` gives what stands for one of the scan's columns, by its position from 0.
  template <typename ColumnAt>
  Node* with_columns(Node* condition, ColumnAt column_at) {
    return rewrite(condition, [&](Node* node) -> Node* {
      if (IsA(node, Var) && static_cast<Index>(castNode(Var, node)->varno) == scan_->relid) {
        return copy_of(column_at(castNode(Var, node)->varattno - 1));
      }
      return IsA(node, Var) || IsA(node, Param) ? as_node(parameter_for(node, &values_)) : nullptr;
    });
  }

  void add_group_condition(Node* condition) {
    bool has_only_keys = true;
    Node* of_group = with_columns(condition, [&](int position) {
      const int index = list_nth_int(route_.columns, position);
      Node* value = static_cast<Node*>(list_nth(route_.outputs, position));
      has_only_keys &= index >= 0 && !(route_.lists_members() && position == kMemberPosition);
      return as_node(
          makeVar(1, index + 1, exprType(value), exprTypmod(value), exprCollation(value), 0));
    });
    if (!has_only_keys) return;
    route_.group_conditions = lappend(list_copy(route_.group_conditions), of_group);
  }

  Route& route_;
  List*& values_;
  RelOptInfo* scan_;
};

}  // namespace

NarrowedRoute NarrowedRoute::of(const Route& route, const List* values, RelOptInfo* scan,
                                const List* join_conditions) {
  NarrowedRoute result{route, list_copy(values)};
  Narrowing narrowing(&result, scan);
  bool can_all_leave = true;
  foreach_ptr (RestrictInfo, each, scan->baserestrictinfo)
    can_all_leave = can_all_leave && can_leave_scan(as_node(each->clause));
  foreach_ptr (RestrictInfo, each, scan->baserestrictinfo) narrowing.add(each, can_all_leave);
  foreach_ptr (RestrictInfo, each, join_conditions) narrowing.add(each, false);
  return result;
}

}  // namespace hll::pg
