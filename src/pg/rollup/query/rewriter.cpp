#include "pg/rollup/query/rewriter.h"
#include "pg/rollup/query/outline.h"
#include "pg/support/catalog.h"

extern "C" {
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
}

namespace hll::pg {

Expr* value_in(const Aggref* call) {
  return call->args == NIL ? nullptr : linitial_node(TargetEntry, call->args)->expr;
}

Aggref* with_value(const Aggref* call, Expr* value) {
  Aggref* copy = copy_of(call);
  linitial_node(TargetEntry, copy->args)->expr = value;
  return copy;
}

Node* Rewriter::rewritten(Node* expression) {
  return attempt([&] {
    is_complete_ = true;
    Node* result = visit(expression, this);
    return is_complete_ ? result : nullptr;
  });
}

Node* Rewriter::visit(Node* node, void* rewriter) {
  if (node == nullptr) return nullptr;
  auto& self = *static_cast<Rewriter*>(rewriter);
  if (IsA(node, Query)) {
    ++self.depth_;
    Query* query =
        query_tree_mutator(castNode(Query, node), as_callback<Mutator>(visit), rewriter, 0);
    --self.depth_;
    return as_node(query);
  }
  if (Node* column = self.column_for(node)) return column;
  if (IsA(node, Var) && static_cast<int>(castNode(Var, node)->varno) == self.table &&
      static_cast<int>(castNode(Var, node)->varlevelsup) == self.depth_) {
    self.miss(castNode(Var, node));
  }
  return self.with_rewritten_parts(node);
}

Node* Rewriter::with_rewritten_parts(Node* node) {
  return expression_tree_mutator(node, as_callback<Mutator>(visit), this);
}

bool Rewriter::is_key(Node* node, Expr* key, const ShapeColumn& column) const {
  if (nodeTag(key) != nodeTag(node)) return false;
  if (depth_ > 0) IncrementVarSublevelsUp(as_node(key = copy_of(key)), depth_, 0);
  // A group has only one of the spellings of its key.
  return equal(key, node) &&
         are_equal_values_identical(column.type, column.type_modifier, column.collation);
}

Node* Rewriter::var_for(int position, const ShapeColumn& column) const {
  return as_node(makeVar(table, static_cast<AttrNumber>(position), column.type,
                         column.type_modifier, column.collation, depth_));
}

bool Rewriter::has_no_nulls(Expr* value) const {
  return IsA(value, Const) && !castNode(Const, value)->constisnull;
}

Expr* Rewriter::share_of(const Aggref* call, ColumnRole role, bool skips_nulls) {
  for (int i = 0; i < width(); ++i) {
    if (Expr* share = attempt([&] { return share_in_measure(call, role, i); })) return share;
  }
  if (call->args != NIL) {
    if (Expr* share = attempt([&] { return share_of_one_value(call, role); })) return share;
  }
  if (!skips_nulls) return nullptr;
  if (call->args != NIL && IsA(value_in(call), CaseExpr)) {
    if (Expr* share = attempt([&] { return share_of_cases(call, role); })) return share;
  }
  return attempt([&] { return derived_share(call, role); });
}

// Null unless the conditions are on keys.
Expr* Rewriter::filtered(Expr* share, ColumnRole role, List* conditions) {
  if (conditions == NIL) return share;
  Node* condition = rewritten(as_node(make_ands_explicit(conditions)));
  if (condition == nullptr) return nullptr;
  Expr* choice = only_where(as_expr(condition), share);
  castNode(CaseExpr, choice)->defresult = no_events(share, role);
  return choice;
}

// AND would go on to the condition where the filter is NULL.
Expr* Rewriter::filter_and_then(const Aggref* call, Expr* condition) const {
  if (call->aggfilter != nullptr && may_fail(as_node(condition))) {
    return only_where(call->aggfilter, condition);
  }
  return as_expr(make_and_qual(as_node(call->aggfilter), as_node(condition)));
}

Expr* Rewriter::share_in_measure(const Aggref* call, ColumnRole role, int index) {
  List* rest = NIL;
  Expr* measure = measure_for(call, role, index, &rest);
  return measure == nullptr ? nullptr : filtered(measure, role, rest);
}

// For a value that all of a row's events have.
Expr* Rewriter::share_of_one_value(const Aggref* call, ColumnRole role) {
  Expr* given = value_in(call);
  Aggref* rows = make_aggregate(F_COUNT_, NIL);
  if (role == ColumnRole::kCount) {
    rows->aggfilter = filter_and_then(call, has_no_nulls(given) ? nullptr : is_not_null(given));
    return share_of(rows, role, true);
  }
  const bool can_multiply = call->aggtype == INT8OID || call->aggtype == NUMERICOID;
  if (role == ColumnRole::kSketch || (role == ColumnRole::kSum && !can_multiply)) return nullptr;
  Expr* value = as_expr(rewritten(as_node(given)));
  if (value == nullptr) return nullptr;
  if (role == ColumnRole::kSum) {
    Expr* events = share_of(rows, ColumnRole::kCount, true);
    if (events == nullptr) return nullptr;
    value = call_of(
        call->aggtype == INT8OID ? F_INT8MUL : F_NUMERIC_MUL,
        lappend(lappend(NIL, cast_to(call->aggtype, value)), cast_to(call->aggtype, events)));
  }
  return filtered(value, role, conjuncts_of(call->aggfilter));
}

Expr* Rewriter::share_of_cases(const Aggref* call, ColumnRole role) {
  CaseExpr* choice = copy_of(castNode(CaseExpr, value_in(call)));
  if (choice->arg == nullptr && list_length(choice->args) == 1 &&
      is_null_constant(choice->defresult)) {
    const CaseWhen* only = linitial_node(CaseWhen, choice->args);
    Aggref* as_filter = with_value(call, only->result);
    as_filter->aggfilter = filter_and_then(call, only->expr);
    return share_of(as_filter, role, true);
  }
  // A distinct count's shares are sketches, so the type comes from a branch.
  Expr* typical = nullptr;
  bool can_fail = may_fail(as_node(choice->arg));
  using Place = Expr*;
  List* results = lappend(NIL, &choice->defresult);
  foreach_ptr (CaseWhen, branch, choice->args) {
    can_fail = can_fail || may_fail(as_node(branch->expr));
    branch->expr = as_expr(rewritten(as_node(branch->expr)));
    if (branch->expr == nullptr) return nullptr;
    results = lappend(results, &branch->result);
  }
  foreach_ptr (Place, result, results) {
    const bool is_null = is_null_constant(*result);
    *result = is_null ? nullptr : share_of(with_value(call, *result), role, true);
    if (!is_null && (typical = *result) == nullptr) return nullptr;
  }
  if (typical == nullptr || (choice->arg != nullptr &&
                             (choice->arg = as_expr(rewritten(as_node(choice->arg)))) == nullptr)) {
    return nullptr;
  }
  foreach_ptr (Place, result, results)
    *result = *result != nullptr ? *result : no_events(typical, role);
  choice->casetype = exprType(as_node(typical));
  choice->casecollid = exprCollation(as_node(typical));
  // The shares are filtered, but the CASE's tests would still run for groups that the filter
  // excludes, and could fail there.
  return can_fail ? filtered(&choice->xpr, role, conjuncts_of(call->aggfilter)) : &choice->xpr;
}

}  // namespace hll::pg
