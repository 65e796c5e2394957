#include "pg/routing/equivalence.h"
#include "pg/batch/grouping/sketch_recipe.h"
#include "pg/rollup/query/definition.h"
#include "pg/rollup/query/rewriter.h"
#include "pg/routing/spelling.h"
#include "pg/support/calls.h"
#include "pg/support/catalog.h"
#include "pg/support/parameters.h"

extern "C" {
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// The type by which a sketch hashes the value.
Oid hashed_type_of(Expr* value) {
  const Oid type = getBaseType(exprType(as_node(value)));
  return type == VARCHAROID ? TEXTOID : type;
}

// A cast that only relabels a value, as from text to citext, still changes how a sketch hashes it.
bool are_same_argument(Oid aggregate, Expr* value, Expr* other) {
  return equal(without_relabeling(as_node(value)), without_relabeling(as_node(other))) &&
         (!is_sketch_aggregate(aggregate) || hashed_type_of(value) == hashed_type_of(other));
}

bool is_exact_number(Expr* value) {
  const Oid type = getBaseType(exprType(as_node(value)));
  return type == INT2OID || type == INT4OID || type == INT8OID || type == NUMERICOID;
}

}  // namespace

bool has_constant_options(const Aggref* call) {
  for (int i = 1; i < list_length(call->args); ++i) {
    if (!IsA(eval_const_expressions(nullptr,
                                    as_node(list_nth_node(TargetEntry, call->args, i)->expr)),
             Const)) {
      return false;
    }
  }
  return true;
}

bool may_execute(Node* expressions) {
  const auto is_forbidden = [](Oid function, void* /*unused*/) {
    return !has_execute_right(GetUserId(), function);
  };
  return !has_node(expressions, [=](Node* node) {
    return check_functions_in_node(node, is_forbidden, nullptr);
  });
}

// A leakproof function raises no error, since that could tell of its arguments.
bool may_raise_error(Node* node) {
  const auto may_leak = [](Oid function, void* /*unused*/) {
    return !get_func_leakproof(function);
  };
  switch (nodeTag(node)) {
    case T_FuncExpr:
    case T_OpExpr:
    case T_DistinctExpr:
    case T_ScalarArrayOpExpr: return check_functions_in_node(node, may_leak, nullptr);
    case T_List:
    case T_Var:
    case T_Const:
    case T_Param:
    case T_BoolExpr:
    case T_NullTest:
    case T_BooleanTest:
    case T_RelabelType:
    case T_CollateExpr:
    case T_ArrayExpr:
    case T_RowExpr:
    case T_CaseExpr:
    case T_CaseWhen:
    case T_CaseTestExpr:
    case T_CoalesceExpr:
    case T_TargetEntry:
    case T_Aggref: return false;
    default: return true;
  }
}

bool may_raise_error_in(Node* expressions) { return has_node(expressions, may_raise_error); }

bool is_estimated_count(const Aggref* call) {
  return call->aggfnoid == own_function("hll_count_distinct", {ANYOID}) ||
         call->aggfnoid == own_function("hll_count_distinct", {ANYOID, INT4OID});
}

Oid sketch_behind(const Aggref* estimated_count) {
  return list_length(estimated_count->args) == 1 ? own_function("hll_agg", {ANYOID})
                                                 : own_function("hll_agg", {ANYOID, INT4OID});
}

bool skips_null(const Aggref* call) {
  return !is_sketch_aggregate(call->aggfnoid) || is_estimated_count(call) || is_exact_set(call);
}

// A precision can be spelled out or left to a default.
bool are_same_aggregate(const Aggref* call, const Aggref* measure) {
  if (!is_sketch_aggregate(call->aggfnoid)) {
    // A cast that only relabels, as from integer to oid, can change the order.
    const bool has_same_order =
        call->aggfnoid == measure->aggfnoid ||
        (is_exact_number(value_in(call)) && is_exact_number(value_in(measure)));
    return has_same_order && call->inputcollid == measure->inputcollid &&
           are_same_argument(call->aggfnoid, without_widening(value_in(call)),
                             without_widening(value_in(measure)));
  }
  if (!are_same_argument(call->aggfnoid, value_in(call), value_in(measure)) ||
      call->inputcollid != measure->inputcollid) {
    return false;
  }
  if (call->aggfnoid == measure->aggfnoid &&
      (list_length(call->args) < 2 ||
       equal(list_copy_tail(call->args, 1), list_copy_tail(measure->args, 1)))) {
    return !is_named(call->aggfnoid, {"hll_add_agg"}) ||
           list_length(call->args) == 1 + kOptionCount;
  }
  if (!has_constant_options(call)) return false;
  const char* name = is_estimated_count(call) ? "hll_agg" : get_func_name(call->aggfnoid);
  Params wanted{};
  Params built{};
  return is_named(measure->aggfnoid, {name}) &&
         is_named(measure->aggfnoid, {"hll_agg", "hll_add_agg"}) &&
         find_built_params(call, &wanted) && find_built_params(measure, &built) && wanted == built;
}

// A partition must keep its parent's NOT NULL, but an inheritance child can drop it. A plan is made
// again when its table gets a child.
bool is_never_null(Oid table, bool with_children, AttrNumber column) {
  return has_no_nulls(table, column) &&
         (!with_children || get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE ||
          !has_subclass(table));
}

}  // namespace hll::pg
