#include "pg/routing/fences.h"
#include "pg/batch/grouping/known_aggregates.h"
#include "pg/batch/rows/inspection.h"
#include "pg/routing/equivalence.h"
#include "pg/routing/sources.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parse_clause.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
}

namespace hll::pg {
namespace {

// Whether its result is the same for any order of its input.
bool ignores_order(const Query* level) {
  const auto depends_on_order = [](Node* node) {
    if (!IsA(node, Aggref)) return false;
    const KnownAggregate* known = known_aggregate(castNode(Aggref, node));
    return known == nullptr || known->is_order_sensitive;
  };
  return has_grouping(level) && !level->hasSubLinks &&
         !has_node(as_node(level->targetList), depends_on_order) &&
         !has_node(level->havingQual, depends_on_order);
}

// Puts a copy of the WITH query in each place that reads it, as the planner does.
struct Inlining {
  const CommonTableExpr* with;
  int depth = -1;  // Below the query that has the WITH.

  static bool step(Node* node, void* context) {
    auto& inlining = *static_cast<Inlining*>(context);
    const auto self = as_callback<Walker>(step);
    if (node == nullptr) return false;
    if (IsA(node, RangeTblEntry)) {
      inlining.replace(castNode(RangeTblEntry, node));
    } else if (IsA(node, Query)) {
      ++inlining.depth;
      query_tree_walker(castNode(Query, node), self, context, QTW_EXAMINE_RTES_AFTER);
      --inlining.depth;
    } else {
      expression_tree_walker(node, self, context);
    }
    return false;
  }

  void replace(RangeTblEntry* entry) const {
    if (entry->rtekind != RTE_CTE || static_cast<int>(entry->ctelevelsup) != depth ||
        strcmp(entry->ctename, with->ctename) != 0) {
      return;
    }
    entry->rtekind = RTE_SUBQUERY;
    entry->subquery = castNode(Query, copy_of(with->ctequery));
    IncrementVarSublevelsUp(as_node(entry->subquery), depth, 1);
    entry->ctename = nullptr;
    entry->ctelevelsup = 0;
    entry->coltypes = entry->coltypmods = entry->colcollations = NIL;
  }
};

bool would_be_inlined(const CommonTableExpr* with) {
  return !with->cterecursive &&
         (with->ctematerialized == CTEMaterializeNever ||
          (with->ctematerialized == CTEMaterializeDefault && with->cterefcount <= 1));
}

// Whether the operation compares the branch's rows as they are, with no cast or other collation.
bool has_columns_of(const SetOperationStmt* operation, const Query* branch) {
  return branch->sortClause == NIL && operation->colTypes != NIL &&
         tlist_same_datatypes(branch->targetList, operation->colTypes, false) &&
         tlist_same_collations(branch->targetList, operation->colCollations, false);
}

// `clauses` say how each of its columns is compared.
void add_distinct(Query* query, const List* clauses) {
  query->distinctClause = copy_of(clauses);
  for (int i = 0; i < list_length(clauses); ++i) {
    list_nth_node(SortGroupClause, query->distinctClause, i)->tleSortGroupRef =
        assignSortGroupRef(list_nth_node(TargetEntry, query->targetList, i), query->targetList);
  }
}

class Opener {
 public:
  // Without `opens`, it only finds out whether there is a fence.
  Opener(ParamListInfo parameters, bool opens) : parameters_(parameters), opens_(opens) {}

  bool has_fence = false;
  bool has_conditions = false;

  void visit(Query* statement) {
    bool has_summary = false;
    for_each_level(statement, [&](Query* level) {
      with_queries_ = list_concat(with_queries_, level->cteList);
      has_summary |= summarizes(level) || level->setOperations != nullptr;
    });
    if (!has_summary) return;
    for_each_level(statement, [&](Query* level) {
      foreach_ptr (CommonTableExpr, with, level->cteList) visit_with(with);
      foreach_ptr (RangeTblEntry, entry, level->rtable) {
        if (entry->rtekind == RTE_SUBQUERY) visit_subquery(entry->subquery, level);
      }
    });
    for_each_level(statement, [&](Query* level) {
      if (level != statement && level->cteList != NIL) visit_own_with(level);
    });
    for_each_level(statement, [&](Query* level) {
      if (level->setOperations != nullptr) visit_set_operation(level->setOperations, level);
    });
  }

  // Each use of a WITH query becomes a copy, and those may use others several times.
  bool would_grow_too_large(Query* statement) const {
    constexpr int kMostTables = 32;
    constexpr int kMostQueries = 1000;
    bool is_large = false;
    for_each_level(statement, [&](Query* level) {
      List* copies = lappend(NIL, level);
      int tables = 0;
      for (int i = 0; i < list_length(copies) && !is_large; ++i) {
        const Query* copy = list_nth_node(Query, copies, i);
        for_each_input(copy, [&](Query* input) { copies = lappend(copies, input); });
        foreach_ptr (RangeTblEntry, entry, copy->rtable) tables += int{is_source(entry)};
        is_large = tables > kMostTables || list_length(copies) > kMostQueries;
      }
    });
    return is_large;
  }

 private:
  // A name may stand for several WITH queries of a statement. Each counts.
  template <typename Visitor>
  void for_each_input(const Query* query, Visitor visit) const {
    foreach_ptr (RangeTblEntry, entry, query->rtable) {
      if (entry->rtekind == RTE_SUBQUERY) visit(entry->subquery);
      const bool reads_with = entry->rtekind == RTE_CTE && !entry->self_reference;
      foreach_ptr (CommonTableExpr, with, reads_with ? with_queries_ : NIL) {
        if (strcmp(with->ctename, entry->ctename) == 0) visit(castNode(Query, with->ctequery));
      }
    }
  }

  // The query, and all that it reads from.
  List* with_inputs(Query* query) const {
    List* queries = lappend(NIL, query);
    for (int i = 0; i < list_length(queries); ++i) {
      for_each_input(list_nth_node(Query, queries, i),
                     [&](Query* input) { queries = list_append_unique_ptr(queries, input); });
    }
    return queries;
  }

  bool limits_nothing(const Query* query) const {
    const auto is_absent = [&](Node* count, bool may_be_zero) {
      if (count == nullptr) return true;
      Node* known = eval_const_expressions(planner_with(parameters_), count);
      return IsA(known, Const) &&
             (castNode(Const, known)->constisnull ||
              (may_be_zero && DatumGetInt64(castNode(Const, known)->constvalue) == 0));
    };
    return is_absent(query->limitCount, false) && is_absent(query->limitOffset, true);
  }

  // Whether it only filters, joins and computes the rows of a source. It then gives the same rows
  // each time it runs.
  bool note_if_wrapper(Query* query, bool may_guard = true) {
    bool reads_source = false;
    bool filters = false;
    foreach_ptr (Query, part, with_inputs(query)) {
      if (part->commandType != CMD_SELECT || has_grouping(part) || part->hasWindowFuncs ||
          part->hasTargetSRFs || part->distinctClause != NIL || part->setOperations != nullptr ||
          part->rowMarks != NIL || !limits_nothing(part)) {
        return false;
      }
      // A column that nothing uses would vanish, and the check of the rights that it needs too.
      Node* columns = as_node(part->targetList);
      if (checkExprHasSubLink(columns) || !may_execute(columns)) return false;
      foreach_ptr (RangeTblEntry, entry, part->rtable) {
        if (entry->tablesample != nullptr) return false;
        reads_source |= is_source(entry);
        filters |= entry->rtekind == RTE_JOIN;
      }
      filters |= part->jointree->quals != nullptr;
    }
    if (!reads_source || contain_volatile_functions(as_node(query))) return false;
    has_conditions |= filters && may_guard;
    return has_fence = true;
  }

  void visit_with(CommonTableExpr* with) {
    if (with->cterefcount > 1 && with->ctematerialized == CTEMaterializeDefault &&
        !with->cterecursive && note_if_wrapper(castNode(Query, with->ctequery)) && opens_) {
      with->ctematerialized = CTEMaterializeNever;
    }
  }

  void visit_subquery(Query* query, const Query* outer) {
    const bool is_fence = query->sortClause != NIL
                              ? ignores_order(outer)
                              : query->limitOffset != nullptr || query->limitCount != nullptr;
    if (!is_fence || !note_if_wrapper(query) || !opens_) return;
    query->sortClause = NIL;
    query->limitOffset = query->limitCount = nullptr;
  }

  // The planner would push outer conditions down into such a query, so it guards nothing.
  void visit_own_with(Query* query) {
    foreach_ptr (CommonTableExpr, with, query->cteList) {
      if (!would_be_inlined(with)) return;
    }
    if (!note_if_wrapper(query, false) || !opens_) return;
    foreach_ptr (CommonTableExpr, with, query->cteList) {
      Inlining inlining{with};
      Inlining::step(as_node(query), &inlining);
    }
    query->cteList = NIL;
  }

  // UNION, INTERSECT and EXCEPT ignore the duplicates of their branches. A branch that says so with
  // DISTINCT is a level that can be routed.
  void visit_set_operation(Node* tree, const Query* level) {
    check_stack_depth();
    const SetOperationStmt* operation = castNode(SetOperationStmt, tree);
    for (Node* side : {operation->larg, operation->rarg}) {
      if (!IsA(side, RangeTblRef)) {
        visit_set_operation(side, level);
        continue;
      }
      Query* branch = rt_fetch(castNode(RangeTblRef, side)->rtindex, level->rtable)->subquery;
      if (!operation->all && has_columns_of(operation, branch) && note_if_wrapper(branch, false) &&
          opens_) {
        add_distinct(branch, operation->groupClauses);
      }
    }
  }

  ParamListInfo parameters_;
  bool opens_;
  List* with_queries_ = NIL;
};

}  // namespace

OpenedStatement OpenedStatement::of(Query* statement, ParamListInfo parameters) {
  Opener finder(parameters, false);
  finder.visit(statement);
  if (!finder.has_fence || finder.would_grow_too_large(statement)) return {};
  Query* copy = copy_of(statement);
  Opener(parameters, true).visit(copy);
  return {copy, finder.has_conditions};
}

bool has_failing_condition(const PlannerInfo* root) {
  bool found = false;
  walk(as_node(root->parse->jointree), [&](Node* node) {
    Node* conditions = IsA(node, FromExpr)   ? castNode(FromExpr, node)->quals
                       : IsA(node, JoinExpr) ? castNode(JoinExpr, node)->quals
                                             : nullptr;
    found |= conditions != nullptr && can_fail_on_a_row(conditions);
    return true;
  });
  return found;
}

bool has_failing_early_value(const PlannerInfo* root) {
  bool found = root->hasLateralRTEs;
  foreach_ptr (PlaceHolderInfo, value, root->placeholder_list) {
    found |= can_fail_on_a_row(as_node(value->ph_var->phexpr));
  }
  return found;
}

}  // namespace hll::pg
