#include <initializer_list>

#include "pg/routing/route.h"

extern "C" {
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
}

namespace hll::pg {
namespace {

Const* number(int64 value) {
  return makeConst(INT8OID, -1, InvalidOid, 8, Int64GetDatum(value), false, true);
}

int64 rounded(double value) { return static_cast<int64>(value < 1e18 ? value : 1e18); }

}  // namespace

List* Route::packed() const {
  List* list = NIL;
  for (const int64 each :
       {int64{description}, meaning, int64{source}, int64{has_children}, int64{is_restricted},
        rounded(rows), rounded(cost), rounded(cost_without)}) {
    list = lappend(list, number(each));
  }
  for (List* each :
       {columns, outputs, chains, gap_keys, conditions, bounds, group_conditions, passed_over}) {
    list = lappend(list, each);
  }
  return lappend(list, time);
}

Route Route::unpacked(const List* list) {
  int next = 0;
  const auto take_number = [&] {
    return DatumGetInt64(list_nth_node(Const, list, next++)->constvalue);
  };
  Route route{};
  route.description = take_number();
  route.meaning = take_number();
  route.source = take_number();
  route.has_children = take_number() != 0;
  route.is_restricted = take_number() != 0;
  for (double* each : {&route.rows, &route.cost, &route.cost_without}) {
    *each = static_cast<double>(take_number());
  }
  for (List** each :
       {&route.columns, &route.outputs, &route.chains, &route.gap_keys, &route.conditions,
        &route.bounds, &route.group_conditions, &route.passed_over}) {
    *each = static_cast<List*>(list_nth(list, next++));
  }
  route.time = list_nth_node(Var, list, next);
  return route;
}

Route Route::with_values(const List* values) const {
  Route bound = *this;
  for (List** each : {&bound.chains, &bound.gap_keys, &bound.conditions, &bound.bounds,
                      &bound.group_conditions}) {
    *each = castNode(List, rewrite(as_node(*each), [=](Node* node) {
                       return IsA(node, Param) ? static_cast<Node*>(list_nth(
                                                     values, castNode(Param, node)->paramid - 1))
                                               : nullptr;
                     }));
  }
  return bound;
}

}  // namespace hll::pg
