// What the planner and the compiler ask of an expression tree.
#pragma once

#include "pg/support/nodes.h"

extern "C" {
#include "access/transam.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {

// Each of its Vars, once.
inline List* vars_in(Node* expression) {
  List* vars = NIL;
  walk(expression, [&](Node* node) {
    if (IsA(node, Var)) vars = list_append_unique(vars, node);
    return true;
  });
  return vars;
}

// The numbers of the columns that it reads, from 1. Whole rows and system columns have 0 or less.
inline List* columns_in(Node* expression) {
  List* numbers = NIL;
  foreach_ptr (Var, var, vars_in(expression)) {
    numbers = list_append_unique_int(numbers, var->varattno);
  }
  return numbers;
}

inline int last_column_in(Node* expression) {
  int last = 0;
  foreach_int (number, columns_in(expression)) last = last < number ? number : last;
  return last;
}

// Whether a batch can evaluate it. A volatile function must see its rows one by one.
inline bool suits_batches(Node* expression) {
  return !contain_subplans(expression) && !contain_volatile_functions(expression);
}

// Of the node itself, not its arguments.
inline bool calls_users_function(Node* node) {
  return check_functions_in_node(
      node, [](Oid function, void* /*unused*/) { return function >= FirstGenbkiObjectId; },
      nullptr);
}

// The arguments of an operation that always evaluates them all. NIL for any other.
inline List* eager_arguments_of(Expr* operation) {
  switch (nodeTag(operation)) {
    case T_FuncExpr: return castNode(FuncExpr, operation)->args;
    case T_OpExpr:
    case T_DistinctExpr:
    case T_NullIfExpr: return reinterpret_cast<OpExpr*>(operation)->args;
    case T_ScalarArrayOpExpr: return castNode(ScalarArrayOpExpr, operation)->args;
    case T_MinMaxExpr: return castNode(MinMaxExpr, operation)->args;
    case T_CoerceViaIO: return lappend(NIL, castNode(CoerceViaIO, operation)->arg);
    case T_RelabelType: return lappend(NIL, castNode(RelabelType, operation)->arg);
    case T_BooleanTest: return lappend(NIL, castNode(BooleanTest, operation)->arg);
    default: return NIL;
  }
}

// Whether texts are equal under it just if their bytes are.
inline bool compares_bytes(Oid collation) {
  return OidIsValid(collation) && get_collation_isdeterministic(collation);
}

// Whether some value of its columns could make it raise an error. Leakproof functions never do.
inline bool can_fail_on_a_row(Node* expression) { return contain_leaked_vars(expression); }

// Whether it is the same for every row.
inline bool is_scalar(Expr* expression) { return !contain_var_clause(as_node(expression)); }

}  // namespace hll::pg
