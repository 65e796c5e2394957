#include <utility>

#include "pg/batch/rows/inspection.h"
#include "pg/rollup/query/outline.h"
#include "pg/routing/equivalence.h"
#include "pg/routing/spelling.h"
#include "pg/routing/translation.h"
#include "pg/support/catalog.h"
#include "pg/times/time_chain.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
}

namespace hll::pg {
namespace {

// How many of each a translation has asked for so far.
struct Requests {
  int columns;
  int chains;
  int values;
};

// As the planner would leave it in the query. A user's function stays as it is: it must not run as
// the reader, nor be hidden by inlining.
Expr* as_in_query(Expr* expression, int table, bool is_condition = false) {
  Node* copy = copy_of(as_node(expression));
  ChangeVarNodes(copy, 1, table, 0);
  if (copy == nullptr || IsA(copy, Var) || calls_users_code(copy)) return as_expr(copy);
  Expr* folded = as_expr(eval_const_expressions(nullptr, copy));
  return as_expr(respelled(as_node(is_condition ? canonicalize_qual(folded, false) : folded)));
}

// A count of values is a count of the rows in which they are not NULL.
List* filter_of(const Aggref* call, ColumnRole role) {
  List* parts = conjuncts_of(call->aggfilter);
  if (role != ColumnRole::kCount || call->args == NIL) return parts;
  return lappend(parts, is_not_null(without_widening(value_in(call))));
}

}  // namespace

Translation::Translation(const Rollup& rollup, const Level& level, int table,
                         const Bitmapset* outer_tables, const ListedSet* listed)
    : Rewriter(table),
      rollup(rollup),
      listed(listed),
      time(castNode(Var, as_in_query(as_expr(rollup.definition->time), table))),
      conditions(conjuncts_of(as_in_query(rollup.definition->condition, table, true))),
      level_(level),
      outer_tables_(outer_tables) {
  foreach_ptr (QueryColumn, each, rollup.definition->columns)
    expressions_ = lappend(expressions_, as_in_query(each->expression, table));
  if (listed == nullptr) return;
  lfirst(list_nth_cell(expressions_, listed->set)) = as_in_query(listed->value(rollup), table);
  // In the order of ListingPosition.
  for (const int index : {listed->set, listed->value_count, rollup.shape.events_index()}) {
    column(index);
  }
}

Expr* Translation::expression(int index) const {
  return index < 0 ? &time->xpr : static_cast<Expr*>(list_nth(expressions_, index));
}

Expr* Translation::column(int index) {
  columns = list_append_unique_int(columns, index);
  int position = 1;
  while (list_nth_int(columns, position - 1) != index) ++position;
  Node* value = as_node(expression(index));
  Var* var = makeVar(table, position, exprType(value), exprTypmod(value), exprCollation(value), 0);
#if PG_VERSION_NUM >= 160000
  var->varnullingrels = bms_copy(nulling_joins);
#endif
  return &var->xpr;
}

const char* Translation::text_of(Node* expression) const {
  List* unknown = NIL;
  Node* own = rewrite(expression, [&](Node* node) -> Node* {
    const bool has_no_name = IsA(node, SubPlan) || IsA(node, PlaceHolderVar);
    return has_no_name ? as_node(numbered_parameter(1, node)) : nullptr;
  });
  return deparse_expression(for_route(own, &unknown),
                            deparse_context_for(get_rel_name(rollup.source), rollup.source), false,
                            false);
}

bool Translation::is_own_column(const Node* node) const {
  return IsA(node, Var) && static_cast<int>(reinterpret_cast<const Var*>(node)->varno) == table;
}

bool Translation::has_own_column(Node* expression) const {
  return has_node(expression, [&](Node* node) { return is_own_column(node); });
}

// For a condition, not being true is enough.
bool Translation::is_null_without_event(Node* expression) const {
  return has_own_column(expression) && !contain_nonstrict_functions(expression);
}

bool Translation::is_always_there(Node* value) const {
  return is_own_column(value) && is_never_null(rollup.source, rollup.definition->has_children,
                                               castNode(Var, value)->varattno);
}

Node* Translation::for_route(Node* expression, List** route_values) const {
  Node* lifted = rewrite(expression, [&](Node* node) {
    const bool is_value = IsA(node, Param) || (IsA(node, Var) && !is_own_column(node));
    return is_value ? as_node(parameter_for(node, route_values)) : nullptr;
  });
  ChangeVarNodes(lifted, table, 1, 0);
  return lifted;
}

// Null if the key can stand for its expression.
const char* Translation::why_unusable(int key) const {
  Node* value = as_node(expression(key));
  if (const char* fault = why_unfit_for_readers(value, rollup.shape.column(key))) return fault;
  if (nulling_joins != nullptr && !is_null_without_event(value)) {
    return "has a value for a row that the outer join fills with NULLs";
  }
  return nullptr;
}

// Returns its index, or -1. The time key is not taken as it is, since the rules of its zone may
// have changed.
int Translation::find_key(Node* node) const {
  const auto is_usable_for_node = [&](int index) {
    return equal(node, expression(index)) && why_unusable(index) == nullptr;
  };
  for (int i = 0; i < rollup.shape.width(); ++i) {
    if (rollup.shape.column(i).role == ColumnRole::kKey && is_usable_for_node(i)) return i;
  }
  return listed != nullptr && is_usable_for_node(listed->set) ? listed->set : -1;
}

// The scan evaluates its values before its first row. A subquery in an output would not run if no
// event got there, so it may be a value only where nothing else serves: as a bound.
bool Translation::can_give_to_scan(Node* value, bool may_run_subquery) const {
  if (IsA(value, Var)) return bms_is_member(castNode(Var, value)->varno, outer_tables_);
  const Param* parameter = castNode(Param, value);
  return parameter->paramkind == PARAM_EXTERN ||
         bms_is_member(parameter->paramid, level_.outer_parameters) ||
         (may_run_subquery && bms_is_member(parameter->paramid, level_.unguarded_subqueries));
}

// The chain has the query's own Vars and parameters.
Node* Translation::usable_chain_for(Node* node, bool must_be_safe) const {
  const bool is_call = IsA(node, FuncExpr) || IsA(node, OpExpr) || IsA(node, RelabelType);
  if (time == nullptr || !(is_call || IsA(node, NullTest) || IsA(node, Var)) ||
      !list_member(vars_in(node), time) || has_node(node, [](Node* part) {
        return IsA(part, SubPlan) || IsA(part, PlaceHolderVar) || IsA(part, CaseTestExpr);
      })) {
    return nullptr;
  }
  List* given = NIL;
  Node* chain = chain_for(for_route(node, &given), rollup.definition->time);
  if (chain == nullptr) return nullptr;
  foreach_ptr (Node, value, given) {
    if (!can_give_to_scan(value, !must_be_safe || exprType(node) == BOOLOID)) return nullptr;
    // The query evaluates the chain for a row of another table only if that row meets an event.
    must_be_safe |= IsA(value, Var);
  }
  if (must_be_safe && !has_safe_arguments(chain)) return nullptr;
  chain = copy_of(chain);
  ChangeVarNodes(chain, 1, table, 0);
  return static_cast<Node*>(linitial(with_values(lappend(NIL, chain), given)));
}

Node* Translation::column_for(Node* node) {
  const bool may_be_constant = may_give_constants && nulling_joins == nullptr;
  if (may_be_constant && list_member(conditions, node)) return makeBoolConst(true, false);
  if (const int key = find_key(node); key >= 0) return as_node(column(key));
  // Such a column is NULL only where an outer join has found no event.
  if (IsA(node, NullTest) && is_always_there(as_node(castNode(NullTest, node)->arg)) &&
      !castNode(NullTest, node)->argisrow) {
    NullTest* test = copy_of(castNode(NullTest, node));
    if (may_be_constant) return makeBoolConst(test->nulltesttype == IS_NOT_NULL, false);
    test->arg = column(rollup.shape.events_index());
    return as_node(test);
  }
  Node* chain = usable_chain_for(node, may_be_skipped);
  if (chain == nullptr) return nullptr;
  chains = list_append_unique(chains, for_route(chain, &values));
  // Where a chain is constant, a row's earliest time stands for all of them.
  return rewrite(node, [&](Node* part) {
    return equal(part, time) ? as_node(column(kEarliestTimeColumn)) : nullptr;
  });
}

void Translation::miss(const Var* var) {
  give_up();
  if (var->varattno == 0) {
    reason = "the query needs whole rows; name the columns instead";
    return;
  }
  const char* name = sql_name_of_column(rollup.source, var->varattno);
  reason =
      psprintf("the query needs %s; add it, or what the query computes from it, as a key", name);
  for (int i = 0; i < rollup.shape.width(); ++i) {
    const ShapeColumn& key = rollup.shape.column(i);
    if (key.role != ColumnRole::kKey || !list_member(vars_in(as_node(expression(i))), var)) {
      continue;
    }
    if (const char* fault = why_unusable(i)) {
      reason = psprintf("the query needs %s, and its key %s %s", name, quote_identifier(key.name),
                        fault);
    }
  }
}

Node* Translation::with_rewritten_parts(Node* node) {
  // Its value is computed below some outer join, where the events may have other NULLs than here.
  if (IsA(node, PlaceHolderVar) && nulling_joins != nullptr && has_own_column(node)) {
    give_up();
    reason =
        "a subquery inside an outer join computes a value that is not NULL for a row of NULLs; "
        "compute it outside the join";
    return node;
  }
  may_skip_events |= may_skip_arguments(node);
  const bool was_skippable =
      std::exchange(may_be_skipped, may_be_skipped || may_skip_arguments(node));
  node = Rewriter::with_rewritten_parts(node);
  may_be_skipped = was_skippable;
  return node;
}

// Whether the wanted filter is the measure's own, and `rest`.
bool Translation::has_filter_of(const List* own, const List* wanted, List** rest) const {
  foreach_ptr (Node, condition, own) {
    if (!implies(list_concat_copy(wanted, known_conditions), condition)) return false;
  }
  const List* met = nulling_joins == nullptr ? list_concat_copy(own, conditions) : own;
  foreach_ptr (Node, condition, wanted) {
    if (!implies(met, condition)) *rest = lappend(*rest, condition);
  }
  // The rest is also evaluated for a group in which no event passes the measure's own filter.
  return own == NIL || !may_fail(as_node(*rest));
}

Expr* Translation::measure_for(const Aggref* call, ColumnRole role, int index, List** rest) {
  const ShapeColumn& kept = rollup.shape.column(index);
  if (kept.role == ColumnRole::kTimeKey && equal(value_in(call), time) &&
      (role == ColumnRole::kMin || role == ColumnRole::kMax)) {
    *rest = conjuncts_of(call->aggfilter);
    return column(role == ColumnRole::kMin ? kEarliestTimeColumn : kLatestTimeColumn);
  }
  const bool is_events = kept.role == ColumnRole::kEvents;
  if (role != (is_events ? ColumnRole::kCount : kept.role)) return nullptr;
  Expr* output = expression(index);
  const Aggref* measure = aggregate_in(output);
  if (&measure->xpr != output && kept.type_modifier != wanted_modifier) return nullptr;
  List* own = filter_of(measure, role);
  List* wanted = filter_of(call, role);
  if (role != ColumnRole::kCount) {
    if (!are_same_aggregate(call, measure)) return nullptr;
    if (skips_null(call)) wanted = list_delete(wanted, is_not_null(value_in(call)));
  } else if (own == NIL && call->args != NIL) {
    // Rewriter knows when a value may be tested for NULL.
    return nullptr;
  }
  if (!has_filter_of(own, wanted, rest)) return nullptr;

  Expr* share = column(index);
  if (role != ColumnRole::kSketch) share = cast_to(call->aggtype, share);
  if (nulling_joins == nullptr) return share;
  // A row of NULLs has no share, which is right if the measure would pass over it.
  if (is_events) return first_not_null({share, bigint_constant(1)});
  bool is_passed_over = skips_null(call) && is_null_without_event(as_node(value_in(measure)));
  foreach_ptr (Node, condition, own) is_passed_over |= is_null_without_event(condition);
  return is_passed_over ? share : nullptr;
}

Expr* Translation::derived_share(const Aggref* call, ColumnRole role) {
  return attempts_left-- > 0 ? derive(call, role, this) : nullptr;
}

bool Translation::has_no_nulls(Expr* value) const {
  return Rewriter::has_no_nulls(value) ||
         (nulling_joins == nullptr && is_always_there(as_node(value)));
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
