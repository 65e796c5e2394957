#include "pg/routing/match.h"
#include "pg/batch/inspection.h"
#include "pg/rollup/outline.h"
#include "pg/routing/merges.h"
#include "pg/routing/scan_node.h"
#include "pg/support/catalog.h"
#include "pg/support/catalog_scan.h"
#include "pg/times/time_chain.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "nodes/makefuncs.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace hll::pg {
namespace {

// Its body could call another function, which could change unnoticed.
bool is_users_code(Oid function, void* /*unused*/) {
  if (function < FirstNormalObjectId) return false;
  HeapTuple entry = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
  if (entry == nullptr) return true;
  const Oid language = form_of<FormData_pg_proc>(entry).prolang;
  ReleaseSysCache(entry);
  return language != ClanguageId && language != INTERNALlanguageId;
}

// Whether the expressions could give a reader another result than they gave the roll-up.
bool may_differ_for_reader(Node* expressions) {
  bool may_differ = false;
  walk(expressions, [&](Node* node) {
    may_differ |= check_functions_in_node(node, is_users_code, nullptr);
    // The text of a float or bytea follows a setting.
    if (IsA(node, CoerceViaIO)) {
      const Oid from = getBaseType(exprType(as_node(castNode(CoerceViaIO, node)->arg)));
      may_differ |= from != TEXTOID && from != INT4OID && from != INT8OID && from != NUMERICOID &&
                    from != UUIDOID && from != JSONBOID;
    }
    return !may_differ;
  });
  return may_differ;
}

bool has_only_table(Node* expression, int table) {
  const List* columns = pull_vars_of_level(expression, 0);
  foreach_ptr (Var, column, columns) {
    if (static_cast<int>(column->varno) != table) return false;
  }
  return columns != NIL;
}

bool has_subquery_on_columns(Node* expression) {
  bool found = false;
  walk(expression, [&](Node* node) {
    found |= IsA(node, SubLink) && contain_vars_of_level(node, 0);
    return !IsA(node, SubLink);
  });
  return found;
}

}  // namespace

Match::Match(const Query* level, const PreservedTable& table, const Rollup& rollup)
    : level_(copy_of(level)),
      entry_(rt_fetch(table.position, level_->rtable)),
      translation_(rollup, table.position) {
  misfit_ = find_misfit(table);
}

const char* Match::find_misfit(const PreservedTable& table) {
  // A plan is made again when a table gets a child.
  const bool is_whole = entry_->inh == rollup().definition->has_children ||
                        (entry_->relkind == RELKIND_RELATION &&
                         find_inheritance_children(entry_->relid, NoLock) == NIL);
  if (!is_whole || entry_->tablesample != nullptr) {
    return "the query reads other rows than the whole table's";
  }
  foreach_ptr (Node, own, translation_.conditions) {
    if (!list_member(table.conditions, own) &&
        !predicate_implied_by(
            lappend(NIL, eval_const_expressions(nullptr, own)),
            castNode(List, eval_const_expressions(nullptr, as_node(table.conditions))), false)) {
      return "the query's WHERE does not imply its own";
    }
  }
  foreach_ptr (SortGroupClause, key, level_->groupClause)
    keys_ = lappend(keys_, get_sortgroupclause_expr(key, level_->targetList));
#if PG_VERSION_NUM >= 180000
  foreach_ptr (RangeTblEntry, entry, level_->rtable) {
    if (entry->rtekind == RTE_GROUP && !translate(reinterpret_cast<Node**>(&entry->groupexprs)))
      return translation_.reason;
  }
#endif
  if (level_->hasAggs || level_->groupClause != NIL || level_->groupingSets != NIL) {
    level_->targetList = castNode(List, translate_output(as_node(level_->targetList), this));
    level_->havingQual = translate_output(level_->havingQual, this);
  } else {
    has_outputs_ = translate(reinterpret_cast<Node**>(&level_->targetList));
  }
  if (!has_outputs_) return translation_.reason;
  policies_ = entry_->securityQuals;
  if (!translate_from(as_node(level_->jointree)) ||
      !translate(reinterpret_cast<Node**>(&policies_))) {
    return translation_.reason;
  }
  make_route(table.conditions);
  const bool may_differ = may_differ_for_reader(as_node(route.outputs)) ||
                          may_differ_for_reader(as_node(translation_.conditions));
  return may_differ ? "it calls a function of yours, or a cast that follows a setting" : nullptr;
}

bool Match::translate(Node** expression) {
  return *expression == nullptr || (*expression = translation_.of_event(*expression)) != nullptr;
}

bool Match::translate_from(Node* from) {
  check_stack_depth();
  if (IsA(from, JoinExpr)) {
    JoinExpr* join = castNode(JoinExpr, from);
    return translate(&join->quals) && translate_from(join->larg) && translate_from(join->rarg);
  }
  if (!IsA(from, FromExpr)) return true;
  foreach_ptr (Node, item, castNode(FromExpr, from)->fromlist) {
    if (!translate_from(item)) return false;
  }
  return translate(&castNode(FromExpr, from)->quals);
}

// Above the aggregation, only the level's own keys may be translated as wholes. A larger expression
// could be another key of the roll-up, which the level does not group by.
Node* Match::translate_output(Node* node, void* match) {
  auto& self = *static_cast<Match*>(match);
  if (node == nullptr || !self.has_outputs_) return node;
  Node* result = nullptr;
  if (list_member(self.keys_, node) || IsA(node, Var) || IsA(node, Query)) {
    result = self.translation_.of_event(node);
  } else if (IsA(node, Aggref) ||
             (IsA(node, FuncExpr) && aggregate_in(&castNode(FuncExpr, node)->xpr) != nullptr)) {
    result = as_node(merge_for(reinterpret_cast<Expr*>(node), &self.translation_));
  } else {
    return expression_tree_mutator(node, as_callback<Mutator>(translate_output), match);
  }
  self.has_outputs_ = result != nullptr;
  return result != nullptr ? result : node;
}

// With varno 1, and with a parameter for each value that only the executor can give.
List* Match::in_route(const List* expressions) {
  Node* lifted = rewrite(as_node(list_concat_unique(NIL, expressions)), [&](Node* node) -> Node* {
    if (!IsA(node, Param) && !IsA(node, SubLink)) return nullptr;
    values = list_append_unique(values, node);
    Param* parameter = makeNode(Param);
    parameter->paramkind = PARAM_EXTERN;
    parameter->paramid = 1;
    while (!equal(list_nth(values, parameter->paramid - 1), node)) ++parameter->paramid;
    parameter->paramtype = exprType(node);
    parameter->paramtypmod = exprTypmod(node);
    parameter->paramcollid = exprCollation(node);
    return as_node(parameter);
  });
  ChangeVarNodes(lifted, translation_.table, 1, 0);
  return castNode(List, lifted);
}

// A condition that could fail or tell of a value must not see a row before the policies have, nor a
// group that may be outdated.
void Match::add_condition(Node* condition, bool is_policy) {
  if (!has_only_table(condition, translation_.table) || has_subquery_on_columns(condition) ||
      has_guarded_subquery(condition)) {
    return;
  }
  if (translation_.time != nullptr) {
    route.bounds = list_concat(route.bounds, in_route(bounds_in(condition, translation_.time)));
  }
  Node* lifted = static_cast<Node*>(linitial(in_route(lappend(NIL, condition))));
  const bool is_harmless = !contain_leaked_vars(lifted);
  const bool is_bound =
      translation_.time != nullptr && bounds_in(condition, translation_.time) != NIL;
  if (!is_harmless && route.is_restricted && !is_policy && !is_bound) return;
  route.conditions = lappend(route.conditions, lifted);

  // Its chains hold for all the events that a gap gives.
  Translation alone(translation_.rollup, 1);
  Node* translated = alone.of_event(lifted);
  foreach_ptr (Node, chain, alone.chains) route.gap_keys = list_delete(route.gap_keys, chain);
  if (!is_harmless || translated == nullptr || alone.chains != NIL || alone.columns == NIL) return;
  route.group_conditions =
      lappend(route.group_conditions, rewrite(translated, [&](Node* node) -> Node* {
                if (!IsA(node, Var)) return nullptr;
                Var* column = copy_of(castNode(Var, node));
                column->varattno = column->varattnosyn =
                    1 + list_nth_int(alone.columns, column->varattno - 1);
                return as_node(column);
              }));
}

void Match::make_route(const List* conditions) {
  const Rollup& rollup = translation_.rollup;
  if (translation_.columns == NIL) translation_.column(rollup.shape.events_index());
  route.description = rollup.description.id;
  route.meaning = rollup.meaning;
  route.source = rollup.source;
  route.has_children = entry_->inh;
  route.time = rollup.definition->time;
  route.columns = translation_.columns;
  route.is_restricted = entry_->securityQuals != NIL;
  foreach_int (index, route.columns) {
    route.outputs = lappend(route.outputs, index == kTimeColumn
                                               ? &call_of_built_in("min", &route.time->xpr)->xpr
                                               : rollup.definition->column(index).expression);
  }
  route.chains = in_route(translation_.chains);
  // Each use of a chain is listed, and taken off again if its condition is passed on.
  foreach_ptr (Node, chain, translation_.chains)
    route.gap_keys = list_concat(route.gap_keys, in_route(lappend(NIL, chain)));
  route.conditions = in_route(list_difference(translation_.conditions, conditions));
  foreach_ptr (Expr, policy, entry_->securityQuals) {
    foreach_ptr (Node, condition, conjuncts_of(policy)) add_condition(condition, true);
  }
  foreach_ptr (Node, condition, conditions) add_condition(condition, false);
  route.gap_keys = list_concat_unique(NIL, route.gap_keys);
}

// The source's entry stays, unused, so the rights to it are checked and plans follow its changes.
Query* Match::routed_level() const {
  List* names = NIL;
  foreach_int (index, route.columns) {
    names = lappend(names, makeString(index == kTimeColumn
                                          ? get_attname(route.source, route.time->varattno, false)
                                          : pstrdup(rollup().shape.column(index).name)));
  }
  RangeTblEntry* scan = scan_entry(route, values, names, rollup().name);
  scan->securityQuals = policies_;
  entry_->securityQuals = NIL;
  entry_->inh = false;
  lfirst(list_nth_cell(level_->rtable, translation_.table - 1)) = scan;
  level_->rtable = lappend(level_->rtable, entry_);
  return level_;
}

}  // namespace hll::pg
