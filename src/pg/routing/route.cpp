#include <initializer_list>

#include "pg/routing/route.h"

extern "C" {
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
}

namespace hll::pg {
namespace {

Const* constant_of(Oid type, Datum value) {
  return makeConst(type, -1, InvalidOid, 8, value, false, true);
}

}  // namespace

Param* numbered_parameter(int number, Node* value) {
  Param* parameter = makeNode(Param);
  parameter->paramkind = PARAM_EXTERN;
  parameter->paramid = number;
  parameter->paramtype = exprType(value);
  parameter->paramtypmod = exprTypmod(value);
  parameter->paramcollid = exprCollation(value);
  parameter->location = -1;
  return parameter;
}

Param* parameter_for(Node* value, List** values) {
  *values = list_append_unique(*values, value);
  int number = 1;
  while (!equal(list_nth(*values, number - 1), value)) ++number;
  return numbered_parameter(number, value);
}

List* with_values(const List* expressions, const List* values) {
  return castNode(List, rewrite(as_node(const_cast<List*>(expressions)), [=](Node* node) -> Node* {
                    if (!IsA(node, Param)) return nullptr;
                    return static_cast<Node*>(list_nth(values, castNode(Param, node)->paramid - 1));
                  }));
}

List* Route::packed() const {
  List* list = NIL;
  for (const int64 each : {int64{description}, meaning, int64{source}, int64{has_children},
                           int64{may_skip_events}, int64{looks_up_events}}) {
    list = lappend(list, constant_of(INT8OID, Int64GetDatum(each)));
  }
  for (const double each : {members_in_row, raw_share, source_cost, cost_without}) {
    list = lappend(list, constant_of(FLOAT8OID, Float8GetDatum(each)));
  }
  for (List* each : {columns, outputs, chains, conditions, bounds, group_conditions, passed_over}) {
    list = lappend(list, each);
  }
  return lappend(list, time);
}

Route Route::unpacked(const List* list) {
  int next = 0;
  const auto take_number = [&] { return list_nth_node(Const, list, next++)->constvalue; };
  Route route{};
  route.description = DatumGetInt64(take_number());
  route.meaning = DatumGetInt64(take_number());
  route.source = DatumGetInt64(take_number());
  route.has_children = DatumGetInt64(take_number()) != 0;
  route.may_skip_events = DatumGetInt64(take_number()) != 0;
  route.looks_up_events = DatumGetInt64(take_number()) != 0;
  for (double* each :
       {&route.members_in_row, &route.raw_share, &route.source_cost, &route.cost_without}) {
    *each = DatumGetFloat8(take_number());
  }
  for (List** each : {&route.columns, &route.outputs, &route.chains, &route.conditions,
                      &route.bounds, &route.group_conditions, &route.passed_over}) {
    *each = static_cast<List*>(list_nth(list, next++));
  }
  route.time = list_nth_node(Var, list, next);
  return route;
}

Route Route::bound_to(const List* values) const {
  Route bound = *this;
  for (List** each :
       {&bound.outputs, &bound.chains, &bound.conditions, &bound.bounds, &bound.group_conditions}) {
    *each = with_values(*each, values);
  }
  return bound;
}

}  // namespace hll::pg
