#include "pg/routing/match.h"
#include "pg/rollup/query/outline.h"
#include "pg/routing/equivalence.h"
#include "pg/routing/merges.h"
#include "pg/routing/scan_paths.h"
#include "pg/times/time_chain.h"

extern "C" {
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// Grouping sets find a key in the select list by its expression, after that has been simplified.
// With os and lower(os) as keys, a column of the roll-up for the second would hide it from there.
bool has_key_within_key(const List* keys) {
  foreach_ptr (Node, key, keys) {
    if (has_node(key, [=](Node* part) { return part != key && list_member(keys, part); })) {
      return true;
    }
  }
  return false;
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
  if (!has_implied_conditions(table)) return "the query's WHERE does not imply its own";
  // The plain plan evaluates no output if no event meets its conditions.
  translation_.may_be_skipped = true;
  if (!translate_outputs()) return translation_.reason;
  translation_.may_be_skipped = false;
  if (!translate_from(as_node(level_->jointree))) return translation_.reason;
  foreach_ptr (Node, policy, entry_->securityQuals) {
    Node* translated = policy;
    if (!translate_conditions(&translated)) return translation_.reason;
    policies_ = lappend(policies_, translated);
  }
  make_route();
  note_conditions(table.conditions);
  foreach_ptr (Expr, policy, entry_->securityQuals) note_conditions(conjuncts_of(policy));
  Node* computed = as_node(list_concat_copy(route.outputs, route.conditions));
  if (may_differ_for_reader(computed)) {
    return "it calls a function of yours, or has a cast or a zone that follows a setting";
  }
  return may_execute(computed) ? nullptr : "it calls a function that you may not";
}

bool Match::has_implied_conditions(const PreservedTable& table) const {
  foreach_ptr (Node, own, translation_.conditions) {
    if (!list_member(table.conditions, own) &&
        !predicate_implied_by(
            lappend(NIL, eval_const_expressions(nullptr, own)),
            castNode(List, eval_const_expressions(nullptr, as_node(table.conditions))), false)) {
      return false;
    }
  }
  return true;
}

bool Match::translate_outputs() {
  if (!level_->hasAggs && level_->groupClause == NIL && level_->groupingSets == NIL) {
    Node* outputs = translation_.of_event(as_node(level_->targetList));
    if (outputs == nullptr) return level_->targetList == NIL;
    level_->targetList = castNode(List, outputs);
    return true;
  }
  if (level_->groupingSets != NIL) key_scope_ = Translation::Scope::kKeys;
  foreach_ptr (SortGroupClause, key, level_->groupClause)
    keys_ = lappend(keys_, get_sortgroupclause_expr(key, level_->targetList));
  List* expressions = keys_;
#if PG_VERSION_NUM >= 180000
  // The keys' expressions stand in an entry of their own, and the select list has its Vars.
  foreach_ptr (RangeTblEntry, entry, level_->rtable) {
    if (entry->rtekind != RTE_GROUP) continue;
    expressions = entry->groupexprs;
    entry->groupexprs = castNode(List, translation_.of_event(as_node(expressions), key_scope_));
    if (entry->groupexprs == NIL) return false;
  }
#endif
  if (level_->groupingSets != NIL && has_key_within_key(expressions)) {
    translation_.reason = "one key of the query's grouping sets is computed from another";
    return false;
  }
  level_->targetList = castNode(List, translate_output(as_node(level_->targetList), this));
  level_->havingQual = translate_output(level_->havingQual, this);
  return has_outputs_;
}

// Above the aggregation, only the level's own keys may be translated as wholes. A larger expression
// could be another key of the roll-up, which the level does not group by.
Node* Match::translate_output(Node* node, void* match) {
  auto& self = *static_cast<Match*>(match);
  if (node == nullptr || !self.has_outputs_) return node;
  Node* result = nullptr;
  if (list_member(self.keys_, node)) {
    result = self.translation_.of_event(node, self.key_scope_);
  } else if (IsA(node, Var) || IsA(node, Query)) {
    result = self.translation_.of_event(node, Translation::Scope::kColumns);
  } else if (IsA(node, Aggref) ||
             (IsA(node, FuncExpr) && aggregate_in(&castNode(FuncExpr, node)->xpr) != nullptr)) {
    result = as_node(merge_for(reinterpret_cast<Expr*>(node), &self.translation_));
  } else {
    return expression_tree_mutator(node, as_callback<Mutator>(translate_output), match);
  }
  self.has_outputs_ = result != nullptr;
  return result != nullptr ? result : node;
}

// The planner evaluates these in any order, so none of them guards another.
bool Match::translate_conditions(Node** conditions) {
  if (*conditions == nullptr) return true;
  List* parts = conjuncts_of(reinterpret_cast<Expr*>(*conditions));
  if (parts == NIL) return true;
  parts = castNode(List, translation_.of_event(as_node(parts)));
  *conditions = as_node(make_ands_explicit(parts));
  return parts != NIL;
}

bool Match::translate_from(Node* from) {
  check_stack_depth();
  if (IsA(from, JoinExpr)) {
    JoinExpr* join = castNode(JoinExpr, from);
    has_joins = true;
    return translate_conditions(&join->quals) && translate_from(join->larg) &&
           translate_from(join->rarg);
  }
  if (!IsA(from, FromExpr)) return true;
  has_joins |= list_length(castNode(FromExpr, from)->fromlist) > 1;
  foreach_ptr (Node, item, castNode(FromExpr, from)->fromlist) {
    if (!translate_from(item)) return false;
  }
  return translate_conditions(&castNode(FromExpr, from)->quals);
}

void Match::make_route() {
  const Definition& definition = *rollup().definition;
  if (translation_.columns == NIL) translation_.column(rollup().shape.events_index());
  route.description = rollup().description.id;
  route.meaning = rollup().meaning;
  route.source = rollup().source;
  route.has_children = entry_->inh;
  route.time = definition.time;
  route.columns = translation_.columns;
  foreach_int (index, route.columns) {
    Node* value =
        translation_.for_route(as_node(translation_.expression(index)), &translation_.values);
    route.outputs =
        lappend(route.outputs,
                index == kTimeColumn ? as_node(call_of_built_in("min", &route.time->xpr)) : value);
  }
  route.chains = translation_.chains;
  // The translation has taken the roll-up's own conditions for true, so the gaps must meet them.
  route.conditions = conjuncts_of(definition.condition);
  route.may_skip_events = translation_.may_skip_events || has_joins || policies_ != NIL;
  values = list_copy(translation_.values);
}

void Match::note_conditions(const List* conditions) {
  foreach_ptr (Node, condition, list_difference(conditions, translation_.conditions)) {
    const List* own = translation_.time == nullptr ? NIL : bounds_in(condition, translation_.time);
    has_other_conditions |= own == NIL;
    foreach_ptr (Node, bound, own) bounds = lappend(bounds, translation_.for_route(bound, &values));
  }
}

// The source's entry stays, unused, so the rights to it are checked and plans follow its changes.
Query* Match::routed_level() const {
  List* names = NIL;
  foreach_int (index, route.columns) {
    const char* name = index == kTimeColumn ? get_attname(route.source, route.time->varattno, false)
                       : is_parameter_column(index) ? "subquery"
                                                    : rollup().shape.column(index).name;
    names = lappend(names, makeString(pstrdup(name)));
  }
  RangeTblEntry* scan = scan_entry(route, translation_.values, names, rollup().name);
  scan->securityQuals = policies_;
  entry_->securityQuals = NIL;
  entry_->inh = false;
  lfirst(list_nth_cell(level_->rtable, translation_.table - 1)) = scan;
  level_->rtable = lappend(level_->rtable, entry_);
  return level_;
}

}  // namespace hll::pg
