#include <utility>

#include "pg/rollup/outline.h"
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

template <typename T>
T* moved_to(T* tree, int table) {
  T* copy = copy_of(tree);
  ChangeVarNodes(as_node(copy), 1, table, 0);
  return copy;
}

bool is_guard(const Node* node) {
  return IsA(node, CaseExpr) || IsA(node, CoalesceExpr) || is_orclause(node);
}

}  // namespace

bool has_guarded_subquery(Node* expression) {
  bool found = false;
  walk(expression, [&](Node* node) {
    found = found || (is_guard(node) && checkExprHasSubLink(node));
    return !found;
  });
  return found;
}

Translation::Translation(const Rollup& rollup, int table)
    : rollup(rollup),
      table(table),
      time(moved_to(rollup.definition->time, table)),
      conditions(conjuncts_of(moved_to(rollup.definition->condition, table))) {
  foreach_ptr (QueryColumn, each, rollup.definition->columns)
    expressions_ = lappend(expressions_, moved_to(each->expression, table));
}

Expr* Translation::column(int index) {
  columns = list_append_unique_int(columns, index);
  int position = 1;
  while (list_nth_int(columns, position - 1) != index) ++position;
  Node* value = index == kTimeColumn ? as_node(time) : as_node(expression(index));
  return &makeVar(table, position, exprType(value), exprTypmod(value), exprCollation(value), 0)
              ->xpr;
}

// The time key is not taken as it is, since the rules of its zone may have changed.
Node* Translation::key_for(Node* node) {
  for (int i = 0; i < rollup.shape.width(); ++i) {
    const ShapeColumn& key = rollup.shape.column(i);
    if (key.role != ColumnRole::kKey || nodeTag(expression(i)) != nodeTag(node)) continue;
    Node* wanted = as_node(expression(i));
    if (depth_ > 0) IncrementVarSublevelsUp(wanted = copy_of(wanted), depth_, 0);
    if (!equal(wanted, node) || !are_equal_values_identical(key.type, key.collation)) continue;
    Var* found = castNode(Var, column(i));
    found->varlevelsup = depth_;
    return as_node(found);
  }
  return nullptr;
}

// Where a chain is constant, a row's earliest time stands for all of them.
Node* Translation::of_time(Node* node) {
  if (time == nullptr || depth_ > 0) return nullptr;
  Node* chain = chain_for(node, time);
  if (chain == nullptr || has_guarded_subquery(chain) ||
      (is_guarded && !has_safe_arguments(chain))) {
    return nullptr;
  }
  chains = lappend(chains, chain);
  return rewrite(
      node, [&](Node* part) { return equal(part, time) ? as_node(column(kTimeColumn)) : nullptr; });
}

Node* Translation::translate(Node* node, void* translation) {
  if (node == nullptr) return nullptr;
  auto& self = *static_cast<Translation*>(translation);
  const auto recurse = as_callback<Mutator>(translate);
  if (IsA(node, Query)) {
    ++self.depth_;
    Query* query = query_tree_mutator(castNode(Query, node), recurse, translation, 0);
    --self.depth_;
    return as_node(query);
  }
  if (self.depth_ == 0 && list_member(self.conditions, node)) return makeBoolConst(true, false);
  if (Node* key = self.key_for(node)) return key;
  if (Node* of_time = self.of_time(node)) return of_time;
  const auto fail = [&](const char* why) {
    self.is_complete_ = false;
    self.reason = why;
  };
  if (IsA(node, Var) && static_cast<int>(castNode(Var, node)->varno) == self.table &&
      static_cast<int>(castNode(Var, node)->varlevelsup) == self.depth_) {
    const AttrNumber number = castNode(Var, node)->varattno;
    fail(number == 0 ? "the query needs whole rows"
                     : psprintf("the query needs %s, which is no usable key",
                                quote_identifier(get_attname(self.rollup.source, number, false))));
  }
  if (IsA(node, Aggref) && static_cast<int>(castNode(Aggref, node)->agglevelsup) == self.depth_) {
    fail("the query has an aggregate inside a subquery");
  }
  const bool was_guarded = std::exchange(self.is_guarded, self.is_guarded || is_guard(node));
  node = expression_tree_mutator(node, recurse, translation);
  self.is_guarded = was_guarded;
  return node;
}

Node* Translation::of_event(Node* expression) {
  return attempt([&] {
    is_complete_ = true;
    Node* result = translate(expression, this);
    return is_complete_ ? result : nullptr;
  });
}

}  // namespace hll::pg
