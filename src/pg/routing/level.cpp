// The planner changes a query as it works. This undoes what would keep it from planning the query
// again, and README.md lists what it assumes of those changes.
#include "pg/routing/level.h"
#include "pg/batch/rows/inspection.h"
#include "pg/rollup/query/definition.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
}

namespace hll::pg {
namespace {

Node* as_one_condition(Node* conditions) {
  return conditions == nullptr ? nullptr : as_node(make_ands_explicit(castNode(List, conditions)));
}

// The query will lie one level further from each WITH that it reads.
bool move_away_from_with(Node* node, void* depth) {
  if (node == nullptr) return false;
  if (IsA(node, RangeTblEntry)) {
    RangeTblEntry* entry = castNode(RangeTblEntry, node);
    // Those of outer levels have been moved along with the Vars.
    if (entry->rtekind == RTE_CTE && entry->ctelevelsup == *static_cast<Index*>(depth) - 1) {
      ++entry->ctelevelsup;
    }
    return false;
  }
  const auto self = as_callback<Walker>(move_away_from_with);
  if (!IsA(node, Query)) return expression_tree_walker(node, self, depth);
  Index inner = *static_cast<Index*>(depth) + 1;
  return query_tree_walker(castNode(Query, node), self, &inner, QTW_EXAMINE_RTES_BEFORE);
}

// PostgreSQL's own test does not look into a subquery that has been planned.
bool is_volatile(const PlannerGlobal* planner, Query* query) {
  check_stack_depth();
  bool found = contain_volatile_functions(as_node(query));
  walk_query(query, [&](Node* node) {
    if (found || !IsA(node, SubPlan)) return;
    const int number = castNode(SubPlan, node)->plan_id;
    found = is_volatile(planner, list_nth_node(PlannerInfo, planner->subroots, number - 1)->parse);
  });
  return found;
}

// AND guards nothing, since SQL leaves the order of its parts open.
void add_unguarded_parameters(Node* tree, Bitmapset** numbers) {
  walk(tree, [=](Node* node) {
    if (IsA(node, Param) && castNode(Param, node)->paramkind == PARAM_EXEC) {
      *numbers = bms_add_member(*numbers, castNode(Param, node)->paramid);
    } else if (IsA(node, Aggref) && castNode(Aggref, node)->aggfilter != nullptr) {
      add_unguarded_parameters(as_node(castNode(Aggref, node)->aggfilter), numbers);
      return false;
    } else if (IsA(node, CaseExpr)) {
      const CaseExpr* choice = castNode(CaseExpr, node);
      add_unguarded_parameters(as_node(linitial_node(CaseWhen, choice->args)->expr), numbers);
    }
    return is_andclause(node) || !may_skip_arguments(node);
  });
}

class LevelBuilder {
 public:
  LevelBuilder(PlannerInfo* root, const List* keys)
      : root_(root),
        parse_(root->parse),
        preserved_(preserved_tables_in(placements_in(parse_->jointree))),
        level_{makeNode(Query), NIL, nullptr, nullptr, nullptr},
        query_(level_.query) {
    query_->commandType = CMD_SELECT;
    query_->canSetTag = true;
    query_->hasAggs = parse_->hasAggs;
    query_->groupClause = copy_of(keys);
  }

  Level build(const List* outputs) {
    query_->jointree = castNode(FromExpr, copy_of_tree(as_node(parse_->jointree), false));
    add_range_table();
    add_keys();
    add_results(outputs);
    add_grouping_sets();
    query_->hasTargetSRFs = expression_returns_set(as_node(query_->targetList));
    IncrementVarSublevelsUp(as_node(query_), 1, 1);
    Index depth = 0;
    move_away_from_with(as_node(query_), &depth);
    check_subqueries();
    find_parameters();
    return level_;
  }

 private:
  // A placeholder around a preserved table's value only keeps apart the keys of grouping sets.
  Node* plain(Node* expression) const {
    return rewrite(expression, [&](Node* node) -> Node* {
      const bool is_needless = IsA(node, PlaceHolderVar) &&
                               bms_overlap(castNode(PlaceHolderVar, node)->phrels, preserved_);
      return is_needless ? plain(as_node(castNode(PlaceHolderVar, node)->phexpr)) : nullptr;
    });
  }

  Node* copy_of_conditions(Node* conditions) const {
    return plain(copy_of(as_one_condition(conditions)));
  }

  // An inner join becomes a plain FROM list, so that it needs no entry in the range table.
  Node* copy_of_tree(Node* tree, bool may_be_removed) {
    check_stack_depth();
    if (IsA(tree, RangeTblRef)) {
      const int position = castNode(RangeTblRef, tree)->rtindex;
      entries_ = bms_add_member(entries_, position);
      // The conditions have been changed to do without it, but it is still in the tree.
      if (root_->simple_rel_array[position] == nullptr && !may_be_removed) {
        level_.obstacle = "the query joins a table to itself by a unique key; leave that join out";
      }
      return copy_of(tree);
    }
    if (IsA(tree, FromExpr)) {
      const FromExpr* from = castNode(FromExpr, tree);
      List* items = NIL;
      foreach_ptr (Node, item, from->fromlist) {
        items =
            lappend(items, copy_of_tree(item, may_be_removed && list_length(from->fromlist) == 1));
      }
      return as_node(makeFromExpr(items, copy_of_conditions(from->quals)));
    }
    const JoinExpr* original = castNode(JoinExpr, tree);
    JoinExpr* join = makeNode(JoinExpr);
    join->jointype = original->jointype;
    join->rtindex = original->rtindex;
    join->larg = copy_of_tree(original->larg, may_be_removed && join->jointype == JOIN_LEFT);
    join->rarg = copy_of_tree(original->rarg, join->jointype == JOIN_LEFT);
    join->quals = copy_of_conditions(original->quals);
    if (join->jointype == JOIN_INNER) {
      return as_node(makeFromExpr(lappend(lappend(NIL, join->larg), join->rarg), join->quals));
    }
    if (join->rtindex > 0) entries_ = bms_add_member(entries_, join->rtindex);
    return as_node(join);
  }

  // The level's own range table stays in the plan, so all rights are still checked. An entry that
  // the query does not read, such as a view or a partition, only keeps its place here.
  void add_range_table() {
    for (int position = 1; bms_next_member(entries_, position - 1) > 0; ++position) {
      RangeTblEntry* entry = nullptr;
      if (bms_is_member(position, entries_)) {
        entry = copy_of(rt_fetch(position, parse_->rtable));
        ListCell* cell = nullptr;
        foreach (cell, entry->securityQuals) {
          lfirst(cell) = make_ands_explicit(lfirst_node(List, cell));
        }
      } else {
        entry = makeNode(RangeTblEntry);
        entry->rtekind = RTE_RESULT;
        entry->eref = makeAlias("*RESULT*", NIL);
      }
      query_->rtable = lappend(query_->rtable, entry);
    }
#if PG_VERSION_NUM >= 160000
    query_->rteperminfos = copy_of(parse_->rteperminfos);
#endif
  }

  TargetEntry* add_column(Node* result, Node* value) {
    value = copy_of(value);
#if PG_VERSION_NUM >= 180000
    if (root_->group_rtindex > 0) {
      value = remove_nulling_relids(value, bms_make_singleton(root_->group_rtindex), nullptr);
    }
#endif
    walk(value, [](Node* node) {
      if (!IsA(node, Aggref)) return true;
      Aggref* call = castNode(Aggref, node);
      call->aggno = call->aggtransno = -1;
      call->aggtranstype = InvalidOid;
#if PG_VERSION_NUM >= 160000
      call->aggpresorted = false;
#endif
      return false;
    });
    level_.results = lappend(level_.results, result);
    const int number = list_length(level_.results);
    TargetEntry* column =
        makeTargetEntry(as_expr(plain(value)), number, psprintf("column%d", number), false);
    query_->targetList = lappend(query_->targetList, column);
    return column;
  }

  void add_keys() {
    foreach_ptr (SortGroupClause, clause, query_->groupClause) {
      Node* key = get_sortgroupclause_expr(clause, root_->processed_tlist);
      add_column(key, key)->ressortgroupref = clause->tleSortGroupRef;
    }
    keys_ = list_copy(level_.results);
  }

  // The aggregates in the expressions, and the columns that stand outside any aggregate or key.
  List* results_in(Node* expressions) const {
    List* found = NIL;
    walk(expressions, [&](Node* node) {
      if (list_member(keys_, node)) return false;
      const bool is_result = IsA(node, Var) || IsA(node, PlaceHolderVar) ||
                             IsA(node, GroupingFunc) || aggregate_in(as_expr(node)) != nullptr;
      if (is_result) found = list_append_unique(found, node);
      return !is_result;
    });
    return found;
  }

  // For a window function, the planner asks for all columns of a key beside the key itself. It then
  // uses only the key.
  bool is_unused(Node* column, const List* outputs, const List* used) const {
    bool is_needed = list_member(used, column) || !IsA(column, Var);
    foreach_ptr (Node, key, keys_) {
      is_needed |= !list_member(outputs, key) && list_member(vars_in(key), column);
    }
    return !is_needed;
  }

  void add_results(const List* outputs) {
    const auto with_having = [&](const List* expressions) {
      return as_node(lappend(list_copy(expressions), parse_->havingQual));
    };
    const List* used = results_in(with_having(root_->processed_tlist));
    foreach_ptr (Node, result, results_in(with_having(outputs))) {
      add_column(result,
                 is_unused(result, outputs, used) ? as_node(null_like(as_expr(result))) : result);
    }
  }

  // The planner has expanded them into lists of the keys' numbers.
  void add_grouping_sets() {
    List* sets = NIL;
    foreach_ptr (List, keys, parse_->groupingSets) {
      sets = lappend(sets, makeGroupingSet(keys == NIL ? GROUPING_SET_EMPTY : GROUPING_SET_SIMPLE,
                                           list_copy(keys), -1));
    }
    if (sets != NIL) {
      query_->groupingSets = lappend(NIL, makeGroupingSet(GROUPING_SET_SETS, sets, -1));
    }
  }

  // The planner does not expect a planned subquery where it resolves a join's columns or takes in
  // another subquery. And only one level may choose between the two plans of an EXISTS.
  void check_subqueries() {
    bool has_subplan = false;
    bool has_clash = false;
    walk_query(query_, [&](Node* node) {
      has_subplan |= IsA(node, SubPlan);
      has_clash |= IsA(node, AlternativeSubPlan);
    });
    foreach_ptr (RangeTblEntry, entry, query_->rtable) {
      has_clash |= entry->rtekind == RTE_JOIN || entry->rtekind == RTE_SUBQUERY;
    }
    if (has_subplan && has_clash) {
      level_.obstacle =
          "the query tests each row with a subquery that PostgreSQL cannot turn into a join; write "
          "that as a join, or as an EXISTS or NOT EXISTS that is not under OR or CASE";
    }
    if (is_volatile(root_->glob, query_)) {
      level_.obstacle = "the query calls a volatile function, which must see each event";
    }
  }

  void find_parameters() {
    level_.outer_parameters = outer_parameters_of(root_);
    Bitmapset* subqueries = nullptr;
    for (const PlannerInfo* level = root_; level != nullptr; level = level->parent_root) {
      foreach_ptr (SubPlan, subquery, level->init_plans) {
        foreach_int (number, subquery->setParam) subqueries = bms_add_member(subqueries, number);
      }
    }
    Bitmapset* unguarded = nullptr;
    add_unguarded_parameters(as_node(query_->jointree), &unguarded);
    add_unguarded_parameters(as_node(query_->targetList), &unguarded);
    foreach_ptr (RangeTblEntry, entry, query_->rtable) {
      add_unguarded_parameters(as_node(entry->securityQuals), &unguarded);
    }
    level_.unguarded_subqueries = bms_intersect(subqueries, unguarded);
  }

  PlannerInfo* root_;
  const Query* parse_;
  const Bitmapset* preserved_;
  Level level_;
  Query* query_;
  Bitmapset* entries_ = nullptr;  // The positions in the range table that the query reads.
  List* keys_ = NIL;
};

}  // namespace

Bitmapset* outer_parameters_of(const PlannerInfo* root) {
  Bitmapset* numbers = nullptr;
  for (const PlannerInfo* level = root; level != nullptr; level = level->parent_root) {
    foreach_ptr (PlannerParamItem, item, level->plan_params)
      numbers = bms_add_member(numbers, item->paramId);
  }
  return numbers;
}

bool may_skip_arguments(const Node* node) {
  return IsA(node, CaseExpr) || IsA(node, CoalesceExpr) || IsA(node, RowCompareExpr) ||
         IsA(node, SubPlan) || is_orclause(node) || is_andclause(node);
}

Level Level::of(PlannerInfo* root, const List* outputs, const List* keys) {
  return LevelBuilder(root, keys).build(outputs);
}

}  // namespace hll::pg
