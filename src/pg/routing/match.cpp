#include "pg/routing/match.h"
#include "pg/batch/rows/inspection.h"
#include "pg/rollup/query/outline.h"
#include "pg/routing/derived_shares.h"
#include "pg/routing/equivalence.h"
#include "pg/routing/merges.h"
#include "pg/routing/scan_paths.h"
#include "pg/routing/spelling.h"
#include "pg/times/time_chain.h"

extern "C" {
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// A copy whose expressions of the table can be compared with a roll-up's.
Query* comparable_copy_of(const Query* original, int table) {
  Query* query = copy_of(original);
  RangeTblEntry* entry = rt_fetch(table, query->rtable);
  query->jointree = castNode(FromExpr, respelled(as_node(query->jointree)));
  query->targetList = castNode(List, respelled(as_node(query->targetList)));
  entry->securityQuals = castNode(List, respelled(as_node(entry->securityQuals)));
#if PG_VERSION_NUM >= 160000
  walk(as_node(lappend(lappend(NIL, query->jointree), query->targetList)), [=](Node* node) {
    if (IsA(node, Var) && castNode(Var, node)->varno == table) {
      castNode(Var, node)->varnullingrels = nullptr;
    }
    return true;
  });
#endif
  return query;
}

const Placement& placement_of(int table, const Query* query) {
  const List* all = placements_in(query->jointree);
  int index = 0;
  while (static_cast<Placement*>(list_nth(all, index))->position != table) ++index;
  return *static_cast<Placement*>(list_nth(all, index));
}

// The tables to which a LATERAL in the place of this one could refer, in some order of the joins.
Bitmapset* outer_tables_for(const Placement& table, const Query* query) {
  if (table.is_in_full_join) return nullptr;
  const List* placements = placements_in(query->jointree);
  Bitmapset* tables = bms_del_member(preserved_tables_in(placements), table.position);
  if (bms_num_members(tables) + 1 == list_length(placements)) return tables;
  // A LATERAL item may refer to a table that can only be joined after this one.
  foreach_ptr (Placement, each, placements) {
    if (rt_fetch(each->position, query->rtable)->lateral) {
      tables = bms_del_member(tables, each->position);
    }
  }
  return tables;
}

}  // namespace

Match::Match(const Level& level, int table, const Rollup& rollup, const ListedSet* listed,
             bool may_be_lateral)
    : query_(comparable_copy_of(level.query, table)),
      entry_(rt_fetch(table, query_->rtable)),
      placement_(placement_of(table, query_)),
      translation_(rollup, level, table,
                   may_be_lateral ? outer_tables_for(placement_, query_) : nullptr, listed) {
  translation_.derive = derive_share;
  translation_.may_give_constants = !placement_.is_in_full_join;
  misfit_ = find_misfit();
}

Match* Match::best_for(const Level& level, int table, const Rollup& rollup) {
  auto* merging = create<Match>(level, table, rollup, nullptr, true);
  foreach_ptr (ListedSet, set, merging->misfit() == nullptr ? NIL : ListedSet::all_in(rollup)) {
    auto* listing = create<Match>(level, table, rollup, set, true);
    if (listing->misfit() == nullptr) return listing;
  }
  return merging;
}

const char* Match::find_misfit() {
  // A plan is made again when a table gets a child.
  const bool is_whole = entry_->inh == rollup().definition->has_children ||
                        (entry_->relkind == RELKIND_RELATION &&
                         find_inheritance_children(entry_->relid, NoLock) == NIL);
  if (!is_whole) return "only one of it and the query reads the table's children";
  if (entry_->tablesample != nullptr) return "the query reads a sample of the table";
  if (placement_.is_only_probed && listed() == nullptr) {
    return "the query only tests whether events exist; select the keys that it tests with GROUP "
           "BY, and test that subquery instead";
  }
  if (const char* condition = unmet_condition()) {
    return psprintf("it has only the events with %s, and the query's WHERE lacks that", condition);
  }
  Bitmapset* nulling_joins = nullptr;
  if (!translate_from(as_node(query_->jointree), &nulling_joins)) return translation_.reason;
  Expr* count = count_for_moved_conditions();
  if (count == nullptr && moved_conditions_ != NIL) return why_moved_;
  foreach_ptr (Node, policy, entry_->securityQuals) {
    Node* translated = policy;
    if (!translate_conditions(&translated, nullptr)) return translation_.reason;
    policies_ = lappend(policies_, translated);
  }
  if (!translate_outputs()) return translation_.reason;
  if (count != nullptr) keep_only_rows_with(count);
  if (!has_distinct_keys()) return "a key of the query's grouping sets is constant, or comes twice";
  make_route();
  note_conditions(placement_.conditions);
  foreach_ptr (Expr, policy, entry_->securityQuals) note_conditions(conjuncts_of(policy));
  Node* computed = as_node(list_concat_copy(route.outputs, route.conditions));
  if (may_differ_for_reader(computed)) {
    return "it calls a function of yours, or has a cast or a zone that follows a setting";
  }
  return may_execute(computed) ? nullptr : "it calls a function that you may not execute";
}

// The text of a condition of the roll-up's that the query's do not imply, or null.
const char* Match::unmet_condition() const {
  foreach_ptr (Node, own, translation_.conditions) {
    if (!implies(placement_.conditions, own)) return translation_.text_of(own);
  }
  return nullptr;
}

// `nulling_joins` gets each join that can null the source, once the walk is above it.
bool Match::translate_from(Node* from, Bitmapset** nulling_joins) {
  check_stack_depth();
  if (IsA(from, RangeTblRef)) return true;
  JoinExpr* join = IsA(from, JoinExpr) ? castNode(JoinExpr, from) : nullptr;
  const List* parts = join != nullptr ? lappend(lappend(NIL, join->larg), join->rarg)
                                      : castNode(FromExpr, from)->fromlist;
  has_joins |= list_length(parts) > 1;
  foreach_ptr (Node, part, parts) {
    if (!translate_from(part, nulling_joins)) return false;
  }
  if (!translate_conditions(join != nullptr ? &join->quals : &castNode(FromExpr, from)->quals,
                            *nulling_joins)) {
    return false;
  }
  if (join != nullptr && bms_is_member(join->rtindex, placement_.nulling_joins)) {
    *nulling_joins = bms_add_member(*nulling_joins, join->rtindex);
  }
  return true;
}

// The planner evaluates these in any order, so none of them guards another.
bool Match::translate_conditions(Node** conditions, const Bitmapset* nulling_joins) {
  translation_.nulling_joins = nulling_joins;
  List* translated = NIL;
  foreach_ptr (Node, condition, conjuncts_of(as_expr(*conditions))) {
    if (nulling_joins == nullptr && implies(translation_.conditions, condition)) continue;
    has_failing_condition |= translation_.may_fail(condition);
    Node* of_row = translation_.of_event(condition);
    if (of_row == nullptr) of_row = translation_.of_event(respelled_condition(condition));
    if (of_row != nullptr) {
      translated = lappend(translated, of_row);
      continue;
    }
    if (!placement_.is_preserved() || !list_member_ptr(placement_.conditions, condition)) {
      return false;
    }
    moved_conditions_ = lappend(moved_conditions_, condition);
    if (why_moved_ == nullptr) why_moved_ = translation_.reason;
  }
  *conditions = as_node(make_ands_explicit(translated));
  return true;
}

// How many of a row's events meet those conditions, or null. A set does not tell which of its
// members they had.
Expr* Match::count_for_moved_conditions() {
  if (moved_conditions_ == NIL || listed() != nullptr) return nullptr;
  translation_.attempts_left = kMostShareAttempts;
  return events_that_meet(moved_conditions_, &translation_);
}

// A row in which no event meets the moved conditions must make no group. The overflow of a large
// set has members, but counts no events.
void Match::keep_only_rows_with(Expr* count) {
  Expr* condition = is_positive(count);
  foreach_ptr (Expr, share, translation_.set_shares) {
    Expr* has_events = is_positive(translation_.column(rollup().shape.events_index()));
    Expr* is_overflow =
        make_andclause(lappend(lappend(NIL, make_notclause(has_events)), is_not_null(share)));
    condition = make_orclause(lappend(lappend(NIL, condition), copy_of(is_overflow)));
  }
  query_->jointree->quals = make_and_qual(query_->jointree->quals, as_node(condition));
  translation_.may_skip_events = true;
}

bool Match::translate_outputs() {
  // The plain plan evaluates no output if no event meets its conditions.
  translation_.may_be_skipped = true;
  translation_.nulling_joins = placement_.nulling_joins;
  if (placement_.is_preserved()) {
    translation_.known_conditions = list_difference_ptr(placement_.conditions, moved_conditions_);
  }
  foreach_ptr (TargetEntry, output, query_->targetList) {
    output->expr =
        aggregate_in(output->expr) != nullptr
            ? merge_for(output->expr, moved_conditions_, placement_.is_only_probed, &translation_)
            : as_expr(translation_.of_event(as_node(output->expr)));
    if (output->expr == nullptr) return false;
  }
  return true;
}

// The planner tells the keys of grouping sets apart by their expressions, and puts no NULL in the
// place of a constant.
bool Match::has_distinct_keys() const {
  List* keys = NIL;
  foreach_ptr (SortGroupClause, clause, query_->groupingSets == NIL ? NIL : query_->groupClause) {
    Node* key = get_sortgroupclause_expr(clause, query_->targetList);
    if (!contain_var_clause(key) || list_member(keys, key)) return false;
    keys = lappend(keys, key);
  }
  return true;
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
    const char* extreme = index == kEarliestTimeColumn ? "min" : "max";
    route.outputs =
        lappend(route.outputs, index < 0 ? &call_of_built_in(extreme, &route.time->xpr)->xpr
                                         : definition.partial_expression(index));
  }
  if (listed() != nullptr) {
    lfirst(list_nth_cell(route.outputs, kMemberPosition)) = listed()->value(rollup());
  }
  route.outputs = copy_of(route.outputs);
  route.chains = translation_.chains;
  // The translation has taken the roll-up's own conditions for true, so the gaps must meet them.
  route.conditions = conjuncts_of(copy_of(definition.condition));
  route.may_skip_events = translation_.may_skip_events || has_joins || policies_ != NIL;
  values = list_copy(translation_.values);
}

void Match::note_conditions(const List* conditions) {
  foreach_ptr (Node, condition, list_difference(conditions, translation_.conditions)) {
    List* with_own = list_copy(values);
    const List* own = route.time == nullptr
                          ? NIL
                          : bounds_in(translation_.for_route(condition, &with_own), route.time);
    // A join's condition bounds the time only for a scan that runs for each row of the other table.
    foreach_ptr (Node, value, list_difference(with_own, values)) {
      if (IsA(value, Var)) own = NIL;
    }
    has_other_conditions |= own == NIL;
    if (own != NIL) values = with_own;
    bounds = list_concat(bounds, own);
  }
}

bool Match::is_lateral() const { return contain_var_clause(as_node(translation_.values)); }

const char* Match::text_of_routes(Node* expression) const {
  expression = copy_of(expression);
  ChangeVarNodes(expression, 1, table(), 0);
  return translation_.text_of(expression);
}

Query* Match::routed_query() const {
  List* names = NIL;
  foreach_int (index, route.columns) {
    const char* name = index >= 0 ? rollup().shape.column(index).name
                       : index == kLatestTimeColumn
                           ? "latest"
                           : get_attname(route.source, route.time->varattno, false);
    names = lappend(names, makeString(pstrdup(name)));
  }
  RangeTblEntry* scan = scan_entry(route, translation_.values, names, rollup().name);
  scan->lateral = is_lateral();
  scan->securityQuals = policies_;
  lfirst(list_nth_cell(query_->rtable, table() - 1)) = scan;
  return query_;
}

}  // namespace hll::pg
