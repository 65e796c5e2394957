#include <utility>

#include "pg/rollup/query/outline.h"
#include "pg/routing/equivalence.h"
#include "pg/routing/translation.h"
#include "pg/support/catalog.h"
#include "pg/times/time_chain.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// How many of each a translation has asked for so far.
struct Requests {
  int columns;
  int chains;
  int values;
};

template <typename T>
T* moved_to(T* tree, int table) {
  T* copy = copy_of(tree);
  ChangeVarNodes(as_node(copy), 1, table, 0);
  return copy;
}

// A route's values are all evaluated first, so none may be a subquery that the query could skip.
bool has_skippable_subquery(Node* expression) {
  bool found = false;
  walk(expression, [&](Node* node) {
    if (IsA(node, SubLink)) return false;
    found = found || (may_skip_arguments(node) && checkExprHasSubLink(node));
    return !found;
  });
  return found;
}

}  // namespace

bool may_skip_arguments(const Node* node) {
  return IsA(node, CaseExpr) || IsA(node, CoalesceExpr) || IsA(node, RowCompareExpr) ||
         IsA(node, SubLink) || is_orclause(node) || is_andclause(node);
}

Translation::Translation(const Rollup& rollup, int table)
    : Rewriter(table),
      rollup(rollup),
      time(moved_to(rollup.definition->time, table)),
      conditions(conjuncts_of(moved_to(rollup.definition->condition, table))) {
  foreach_ptr (QueryColumn, each, rollup.definition->columns)
    expressions_ = lappend(expressions_, moved_to(each->expression, table));
}

Expr* Translation::expression(int index) const {
  if (index == kTimeColumn) return &time->xpr;
  return static_cast<Expr*>(is_parameter_column(index) ? list_nth(values, parameter_in(index) - 1)
                                                       : list_nth(expressions_, index));
}

Expr* Translation::column(int index) {
  columns = list_append_unique_int(columns, index);
  int position = 1;
  while (list_nth_int(columns, position - 1) != index) ++position;
  Node* value = as_node(expression(index));
  return &makeVar(table, position, exprType(value), exprTypmod(value), exprCollation(value), 0)
              ->xpr;
}

Node* Translation::for_route(Node* expression, List** route_values) const {
  Node* lifted = rewrite(expression, [=](Node* node) {
    return IsA(node, Param) || IsA(node, SubLink) ? as_node(parameter_for(node, route_values))
                                                  : nullptr;
  });
  ChangeVarNodes(lifted, table, 1, 0);
  return lifted;
}

// Returns its index, or -1. The time key is not taken as it is, since the rules of its zone may
// have changed.
int Translation::find_key(Node* node) const {
  for (int i = 0; i < rollup.shape.width(); ++i) {
    const ShapeColumn& key = rollup.shape.column(i);
    if (key.role == ColumnRole::kKey && is_key(node, expression(i), key) &&
        !may_differ_for_reader(as_node(expression(i)))) {
      return i;
    }
  }
  return -1;
}

Node* Translation::usable_chain_for(Node* node, bool must_be_safe) const {
  Node* chain = time == nullptr || depth_ > 0 ? nullptr : chain_for(node, time);
  if (chain == nullptr || (must_be_safe && !has_safe_arguments(chain))) return nullptr;
  return has_skippable_subquery(chain) ? nullptr : chain;
}

Node* Translation::column_for(Node* node) {
  if (scope_ == Scope::kAll && depth_ == 0 && list_member(conditions, node)) {
    return makeBoolConst(true, false);
  }
  if (scope_ == Scope::kColumns && !IsA(node, Var)) return nullptr;
  if (const int key = find_key(node); key >= 0) {
    Var* found = castNode(Var, column(key));
    found->varlevelsup = depth_;
    return as_node(found);
  }
  Node* chain = usable_chain_for(node, may_be_skipped);
  if (chain == nullptr) return nullptr;
  chains = list_append_unique(chains, for_route(chain, &values));
  // Where a chain is constant, a row's earliest time stands for all of them. A subquery could give
  // another result if it ran twice, so the scan passes on the one that it has judged the rows by.
  return rewrite(node, [&](Node* part) -> Node* {
    if (equal(part, time)) return as_node(column(kTimeColumn));
    if (!IsA(part, SubLink)) return nullptr;
    return as_node(column(column_of_parameter(parameter_for(part, &values)->paramid)));
  });
}

void Translation::miss(const Var* var) {
  give_up();
  reason = var->varattno == 0
               ? "the query needs whole rows"
               : psprintf("the query needs %s, which is no usable key",
                          quote_identifier(get_attname(rollup.source, var->varattno, false)));
}

Node* Translation::with_rewritten_parts(Node* node) {
  if (IsA(node, Aggref) && static_cast<int>(castNode(Aggref, node)->agglevelsup) == depth_) {
    give_up();
    reason = "the query has an aggregate inside a subquery";
  }
  may_skip_events |= may_skip_arguments(node);
  const bool was_skippable =
      std::exchange(may_be_skipped, may_be_skipped || may_skip_arguments(node));
  node = Rewriter::with_rewritten_parts(node);
  may_be_skipped = was_skippable;
  return node;
}

Node* Translation::of_event(Node* expression, Scope scope) {
  scope_ = scope;
  Node* result = rewritten(expression);
  scope_ = Scope::kAll;
  return result;
}

Expr* Translation::measure_for(const Aggref* call, ColumnRole /*role*/, int index, List** rest) {
  const ShapeColumn& kept = rollup.shape.column(index);
  if (kept.is_key() || kept.role == ColumnRole::kAverage) return nullptr;
  Expr* output = expression(index);
  const Aggref* measure = aggregate_in(output);
  if ((&measure->xpr != output && kept.type_modifier != wanted_modifier) ||
      !are_same_aggregate(call, measure)) {
    return nullptr;
  }
  const List* own = conjuncts_of(measure->aggfilter);
  const List* wanted = conjuncts_of(call->aggfilter);
  *rest = list_difference(wanted, own);
  // The rest is also evaluated for a group in which no event passes the measure's own filter.
  if (list_difference(own, wanted) != NIL || (own != NIL && may_fail(as_node(*rest)))) {
    return nullptr;
  }
  return column(index);
}

bool Translation::has_no_nulls(Expr* value) const {
  if (!IsA(value, Var) || static_cast<int>(castNode(Var, value)->varno) != table) {
    return Rewriter::has_no_nulls(value);
  }
  return is_never_null(rollup.source, rollup.definition->has_children,
                       castNode(Var, value)->varattno);
}

const void* Translation::mark() const {
  return create<Requests>(Requests{list_length(columns), list_length(chains), list_length(values)});
}

void Translation::forget_since(const void* mark) {
  const auto& known = *static_cast<const Requests*>(mark);
  columns = list_truncate(columns, known.columns);
  chains = list_truncate(chains, known.chains);
  values = list_truncate(values, known.values);
}

// A key is only read, and a chain is tried before any row is used.
bool Translation::may_fail(Node* expression) const {
  bool found = false;
  walk(expression, [&](Node* node) {
    if (find_key(node) >= 0 || usable_chain_for(node, true) != nullptr) return false;
    found = found || may_raise_error(node);
    return !found;
  });
  return found;
}

}  // namespace hll::pg
