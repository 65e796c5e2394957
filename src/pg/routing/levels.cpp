#include "pg/routing/levels.h"
#include "pg/rollup/catalog/triggers.h"
#include "pg/rollup/query/outline.h"

extern "C" {
#include "catalog/pg_class.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
}

namespace hll::pg {
namespace {

// Calls `visit(place, conditions)` with the place of each preserved RangeTblRef.
template <typename Visitor>
void for_each_preserved(Node** place, List* conditions, Visitor& visit) {
  check_stack_depth();
  const auto with = [&](Node* more) {
    return list_concat_copy(conditions, conjuncts_of(reinterpret_cast<Expr*>(more)));
  };
  if (IsA(*place, RangeTblRef)) {
    visit(place, conditions);
  } else if (IsA(*place, FromExpr)) {
    FromExpr* from = castNode(FromExpr, *place);
    for (int i = 0; i < list_length(from->fromlist); ++i) {
      for_each_preserved(reinterpret_cast<Node**>(&list_nth_cell(from->fromlist, i)->ptr_value),
                         with(from->quals), visit);
    }
  } else {
    JoinExpr* join = castNode(JoinExpr, *place);
    const bool is_inner = join->jointype == JOIN_INNER;
    if (is_inner || join->jointype == JOIN_LEFT) {
      for_each_preserved(&join->larg, is_inner ? with(join->quals) : conditions, visit);
    }
    if (is_inner || join->jointype == JOIN_RIGHT) {
      for_each_preserved(&join->rarg, is_inner ? with(join->quals) : conditions, visit);
    }
  }
}

// Calls `visit(var, levels_up)` for each Var that belongs to the query or to one around it.
template <typename Visitor>
struct VarSearch {
  Visitor& visit;
  int depth;

  static bool step(Node* node, void* state) {
    if (node == nullptr) return false;
    auto* search = static_cast<VarSearch*>(state);
    if (IsA(node, Var) && static_cast<int>(castNode(Var, node)->varlevelsup) >= search->depth) {
      search->visit(*castNode(Var, node),
                    static_cast<int>(castNode(Var, node)->varlevelsup) - search->depth);
    }
    if (!IsA(node, Query)) return expression_tree_walker(node, as_callback<Walker>(step), state);
    ++search->depth;
    query_tree_walker(castNode(Query, node), as_callback<Walker>(step), state,
                      QTW_IGNORE_JOINALIASES);
    --search->depth;
    return false;
  }
};

template <typename Visitor>
void for_each_var(Query* query, Visitor visit) {
  VarSearch<Visitor> search{visit, -1};
  VarSearch<Visitor>::step(as_node(query), &search);
}

bool is_wrapper(const Query* level, int position) {
  const RangeTblEntry* entry = rt_fetch(position, level->rtable);
  if (entry->rtekind != RTE_SUBQUERY || entry->security_barrier || entry->securityQuals != NIL) {
    return false;
  }
  Query* inner = entry->subquery;
  if (inner->setOperations != nullptr || summarizes(inner) || inner->hasWindowFuncs ||
      inner->hasTargetSRFs || inner->distinctClause != NIL || inner->sortClause != NIL ||
      inner->limitCount != nullptr || inner->limitOffset != nullptr || inner->cteList != NIL ||
      !reads_source(inner) || obstacle_in(inner) != nullptr) {
    return false;
  }
  List* used_columns = NIL;
  for_each_var(const_cast<Query*>(level), [&](const Var& var, int levels_up) {
    if (levels_up == 0 && static_cast<int>(var.varno) == position) {
      used_columns = list_append_unique_int(used_columns, var.varattno);
    }
  });
  // Grouping sets tell their keys apart by their expressions. So each column that they get must
  // stay a plain one, and unlike the others.
  List* seen = NIL;
  foreach_int (number, used_columns) {
    if (number <= 0) return false;
    Expr* output = list_nth_node(TargetEntry, inner->targetList, number - 1)->expr;
    if (level->groupingSets != NIL && (!IsA(output, Var) || list_member(seen, output))) {
      return false;
    }
    seen = lappend(seen, output);
  }
  return true;
}

// The wrapper's entry stays, unused, so the rights to it and to its tables are still checked.
void flatten(Query* level, int position) {
  Query* inner = copy_of(rt_fetch(position, level->rtable)->subquery);
  OffsetVarNodes(as_node(inner), list_length(level->rtable), 0);
  IncrementVarSublevelsUp(as_node(inner), -1, 1);
  const auto output_for = [](Var* var, replace_rte_variables_context* context) {
    Node* value = copy_of(as_node(
        list_nth_node(TargetEntry, static_cast<List*>(context->callback_arg), var->varattno - 1)
            ->expr));
    IncrementVarSublevelsUp(value, static_cast<int>(var->varlevelsup), 0);
    return value;
  };
  *level = *castNode(Query, replace_rte_variables(as_node(level), position, 0, output_for,
                                                  inner->targetList, nullptr));
  auto replace = [&](Node** place, List* /*conditions*/) {
    if (castNode(RangeTblRef, *place)->rtindex == position) *place = as_node(inner->jointree);
  };
  for_each_preserved(reinterpret_cast<Node**>(&level->jointree), NIL, replace);
#if PG_VERSION_NUM >= 160000
  CombineRangeTables(&level->rtable, &level->rteperminfos, inner->rtable, inner->rteperminfos);
#else
  level->rtable = list_concat(level->rtable, inner->rtable);
#endif
  level->hasSubLinks |= inner->hasSubLinks;
  level->hasRowSecurity |= inner->hasRowSecurity;
}

}  // namespace

bool summarizes(const Query* level) {
  return level->hasAggs || level->groupClause != NIL || level->groupingSets != NIL ||
         level->havingQual != nullptr ||
         (level->distinctClause != NIL && !level->hasDistinctOn && !level->hasWindowFuncs);
}

bool reads_source(const Query* level) {
  check_stack_depth();
  foreach_ptr (RangeTblEntry, entry, level->rtable) {
    const bool is_table =
        entry->rtekind == RTE_RELATION &&
        (entry->relkind == RELKIND_RELATION || entry->relkind == RELKIND_PARTITIONED_TABLE);
    if (is_table ? descriptions_on(entry->relid) != NIL
                 : entry->rtekind == RTE_SUBQUERY && reads_source(entry->subquery)) {
      return true;
    }
  }
  return false;
}

const char* obstacle_in(Query* level) {
  const char* obstacle = nullptr;
  for_each_var(level, [&](const Var& var, int levels_up) {
    if (levels_up > 0) {
      obstacle = "the query is a subquery that runs for each outer row";
    } else if (rt_fetch(var.varno, level->rtable)->rtekind == RTE_JOIN) {
      obstacle = "the query has a column that a join merges";
    }
  });
  foreach_ptr (RangeTblEntry, entry, level->rtable) {
    if (entry->lateral) obstacle = "the query has LATERAL";
  }
  if (level->rowMarks != NIL) obstacle = "the query locks rows";
  return contain_volatile_functions(as_node(level)) ? "the query calls a volatile function"
                                                    : obstacle;
}

void flatten_wrappers(Query* level) {
  foreach_ptr (PreservedTable, table, preserved_tables_of(level)) {
    if (!is_wrapper(level, table->position)) continue;
    flatten(level, table->position);
    flatten_wrappers(level);
    return;
  }
}

List* preserved_tables_of(const Query* level) {
  List* tables = NIL;
  auto add = [&](Node** place, List* conditions) {
    tables = lappend(tables, create<PreservedTable>(PreservedTable{
                                 castNode(RangeTblRef, *place)->rtindex, conditions}));
  };
  Node* tree = as_node(level->jointree);
  for_each_preserved(&tree, NIL, add);
  return tables;
}

}  // namespace hll::pg
