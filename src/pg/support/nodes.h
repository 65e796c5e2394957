// Making, walking and rewriting expression trees.
#pragma once

#include <initializer_list>

#include "pg/support/pg.h"

extern "C" {
#include "nodes/nodeFuncs.h"
#include "nodes/parsenodes.h"
#include "nodes/pathnodes.h"
}

namespace hll::pg {

template <typename T>
Node* as_node(T* node) {
  return reinterpret_cast<Node*>(node);
}

template <typename T>
T* copy_of(const T* node) {
  return static_cast<T*>(copyObjectImpl(node));
}

inline Expr* as_expr(void* node) { return static_cast<Expr*>(node); }

// Just enough for folding constants, and the parameters that have a value for this plan.
PlannerInfo* planner_with(ParamListInfo parameters);

Aggref* make_aggregate(Oid function, List* arguments);
Expr* call_of(Oid function, List* arguments);
// PostgreSQL's operator with that name, for exactly these types.
Expr* operation_of(const char* name, Expr* left, Expr* right);
// COALESCE
Expr* first_not_null(std::initializer_list<Expr*> values);
// Null if there is no such cast.
Expr* cast_to(Oid type, Expr* value);
Expr* bigint_constant(int64 value);

inline Expr* is_not_null(Expr* argument) {
  NullTest* test = makeNode(NullTest);
  test->arg = argument;
  test->nulltesttype = IS_NOT_NULL;
  return &test->xpr;
}

inline bool is_null_constant(Expr* value) {
  return IsA(value, Const) && castNode(Const, value)->constisnull;
}
// A NULL of the value's type and collation.
Expr* null_like(Expr* value);
// CASE WHEN condition THEN value END
Expr* only_where(Expr* condition, Expr* value);

bool has_foreign_table(const List* range_table);

// For a query of one table. InvalidOid stands for the current role.
void check_rights_as(Query* query, Oid role);

// The relation that a constant of type regclass names, or InvalidOid for any other node.
Oid regclass_in(const Node* node);

// A copy in which each part that equals one of `columns` is an OUTER_VAR with that column's number.
Node* replace_by_columns(Node* tree, const List* columns);

// Before 16, the headers declare these callbacks without their parameters.
#if PG_VERSION_NUM >= 160000
using Walker = tree_walker_callback;
using Mutator = tree_mutator_callback;
#else
using Walker = bool (*)();
using Mutator = Node* (*)();
#endif

template <typename Callback, typename Function>
Callback as_callback(Function function) {
  return reinterpret_cast<Callback>(reinterpret_cast<void (*)()>(function));
}

template <typename Visitor>
bool walk_step(Node* node, void* visit) {
  if (node != nullptr && (*static_cast<Visitor*>(visit))(node)) {
    expression_tree_walker(node, as_callback<Walker>(walk_step<Visitor>), visit);
  }
  return false;
}

// Visits each node, and its parts if `visit` returns true.
template <typename Visitor>
void walk(Node* tree, Visitor visit) {
  walk_step<Visitor>(tree, &visit);
}

template <typename Test>
bool has_node(Node* tree, Test test) {
  bool found = false;
  walk(tree, [&](Node* node) { return !(found = found || test(node)); });
  return found;
}

template <typename Visitor>
bool walk_query_step(Node* node, void* visit) {
  if (node == nullptr) return false;
  (*static_cast<Visitor*>(visit))(node);
  const auto self = as_callback<Walker>(walk_query_step<Visitor>);
  if (IsA(node, Query)) {
    return query_tree_walker(castNode(Query, node), self, visit, QTW_EXAMINE_RTES_BEFORE);
  }
  return !IsA(node, RangeTblEntry) && expression_tree_walker(node, self, visit);
}

// Visits every node of a query and its subqueries, with their range table entries.
template <typename Visitor>
void walk_query(Query* query, Visitor visit) {
  walk_query_step<Visitor>(as_node(query), &visit);
}

template <typename Visitor>
bool level_step(Node* node, void* visit) {
  if (node == nullptr) return false;
  const auto self = as_callback<Walker>(level_step<Visitor>);
  if (!IsA(node, Query)) return expression_tree_walker(node, self, visit);
  check_stack_depth();
  Query* level = castNode(Query, node);
  if (level->hasSubLinks || level->cteList != NIL) {
    query_tree_walker(level, self, visit, 0);
  } else {
    foreach_ptr (RangeTblEntry, entry, level->rtable) {
      if (entry->rtekind == RTE_SUBQUERY) level_step<Visitor>(as_node(entry->subquery), visit);
    }
  }
  (*static_cast<Visitor*>(visit))(level);
  return false;
}

// Visits a statement's queries, the inner ones first. This is cheap enough for every statement.
template <typename Visitor>
void for_each_level(Query* statement, Visitor visit) {
  level_step<Visitor>(as_node(statement), &visit);
}

template <typename Replacer>
Node* rewrite_step(Node* node, void* replace) {
  if (node == nullptr) return nullptr;
  if (Node* replacement = (*static_cast<Replacer*>(replace))(node)) return replacement;
  return expression_tree_mutator(node, as_callback<Mutator>(rewrite_step<Replacer>), replace);
}

// A copy in which each node that `replace` gives another for is replaced.
template <typename Replacer>
Node* rewrite(Node* tree, Replacer replace) {
  return rewrite_step<Replacer>(tree, &replace);
}

}  // namespace hll::pg
