#include "pg/rollup/query/refusals.h"
#include "core/sketch/combine.h"
#include "pg/batch/grouping/grouping_plan.h"
#include "pg/batch/grouping/known_aggregates.h"
#include "pg/batch/grouping/sketch_recipe.h"
#include "pg/batch/rows/inspection.h"
#include "pg/functions/typmod.h"
#include "pg/support/catalog.h"
#include "pg/support/nodes.h"
#include "pg/support/parameters.h"

extern "C" {
#include "access/relation.h"
#include "catalog/pg_type.h"
#include "optimizer/optimizer.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
}

namespace hll::pg {
namespace {

constexpr const char* kOnlyNewRows = "It is kept current from each new row alone.";
constexpr const char* kWhenReading = "Leave it out, and apply it when you read the roll-up.";

void check_mergeable(const Aggref* call) {
  const KnownAggregate* known = known_aggregate(call);
  if (known != nullptr && known->fits_rollup()) return;
  const char* what = psprintf("the aggregate %s", get_func_name(call->aggfnoid));
  if (known == nullptr || (!known->is_sketch() && known->merged_by == nullptr)) {
    refuse(what, "A roll-up does not know how to merge its results.",
           "Use an aggregate that makes a sketch, or PostgreSQL's own count, sum, avg, min, max, "
           "bool_and or bool_or.");
  }
  if (known->is_sketch()) {
    refuse(what, "Counts cannot be combined, but sketches can.",
           "Write hll_agg(x), and read it with hll_count.");
  }
  refuse(psprintf("%s of floats", what), "Its last digits would depend on the order of the rows.",
         psprintf("Write %s(x::numeric).", get_func_name(call->aggfnoid)));
}

// date_trunc in a named zone is immutable, though PostgreSQL says so only from 16 on.
bool is_mutable(Node* expression) {
  expression = copy_of(expression);
  walk(expression, [](Node* node) {
    if (IsA(node, FuncExpr) &&
        castNode(FuncExpr, node)->funcid == F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT) {
      castNode(FuncExpr, node)->funcid = F_DATE_TRUNC_TEXT_TIMESTAMP;
    }
    return true;
  });
  return contain_mutable_functions(expression);
}

const char* way_to_be_immutable(Node* expression) {
  const char* way = "Use only immutable functions of the row's columns.";
  bool converts_date = false;
  walk(expression, [&](Node* node) {
    converts_date |= IsA(node, FuncExpr) && castNode(FuncExpr, node)->funcid == F_TIMESTAMPTZ_DATE;
    if ((IsA(node, Var) || IsA(node, Const)) && exprType(node) == TIMESTAMPTZOID) {
      way =
          "Name the time zone, as in (ts AT TIME ZONE 'UTC')::date or date_trunc('hour', ts, "
          "'UTC').";
    }
    return true;
  });
  return converts_date ? "Cast the date first, as in date_trunc('month', day::timestamp)::date."
                       : way;
}

}  // namespace

void refuse(const char* what, const char* reason, const char* way_out) {
  ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("a roll-up cannot have %s", what),
          errdetail("%s", reason), errhint("%s", way_out));
}

int check_clauses(const Query* query) {
  if (query->setOperations != nullptr || query->cteList != NIL || query->hasSubLinks) {
    refuse("a subquery, WITH or UNION", kOnlyNewRows, "Write one GROUP BY over one table.");
  }
  const List* from = query->jointree->fromlist;
  const int position = list_length(from) == 1 && IsA(linitial(from), RangeTblRef)
                           ? linitial_node(RangeTblRef, from)->rtindex
                           : 0;
  const RangeTblEntry* table =
      position == 0 ? nullptr : list_nth_node(RangeTblEntry, query->rtable, position - 1);
  if (table == nullptr || table->rtekind != RTE_RELATION || table->tablesample != nullptr ||
      (table->relkind != RELKIND_RELATION && table->relkind != RELKIND_PARTITIONED_TABLE &&
       table->relkind != RELKIND_FOREIGN_TABLE) ||
      (table->relkind == RELKIND_PARTITIONED_TABLE && !table->inh)) {
    refuse("any source but one whole table", kOnlyNewRows,
           "Group the events' table by its own columns, and join other tables when you read the "
           "roll-up.");
  }
  if (query->groupingSets != NIL) {
    refuse("ROLLUP, CUBE or GROUPING SETS", "It has one row for each group.",
           "Group by all the keys, and use CUBE when you read the roll-up.");
  }
  if (query->groupClause == NIL) {
    refuse("a query without GROUP BY", "It has one row for each group.",
           "Group by a few keys, such as the day. Totals come from reading the roll-up.");
  }
  if (list_length(query->groupClause) > kMostKeys) {
    refuse(psprintf("%d keys", list_length(query->groupClause)),
           psprintf("The limit is %d.", kMostKeys),
           "Make several roll-ups, each with the keys that are read together.");
  }
  if (query->havingQual != nullptr) {
    refuse("HAVING", "A group can come to meet it later.", kWhenReading);
  }
  if (query->sortClause != NIL || query->limitCount != nullptr || query->limitOffset != nullptr ||
      query->distinctClause != NIL || query->hasWindowFuncs || query->hasTargetSRFs) {
    refuse("ORDER BY, LIMIT, DISTINCT, or a window or set-returning function",
           "It has one row for each group, in no order.", kWhenReading);
  }
  return position;
}

void check_key(const TargetEntry* output, const SortGroupClause* clause) {
  if (output->resjunk) {
    refuse("a key that it does not select", "Its rows could not be told apart.",
           "Add every GROUP BY expression to the select list.");
  }
  const Oid type = exprType(as_node(output->expr));
  if (!clause->hashable || type == RECORDOID) {
    refuse(psprintf("a key of type %s", format_type_be(type)),
           "Groups are stored, and found by their hash.",
           "Cast it to another type, such as text or numeric, or group by its fields.");
  }
}

void check_measure(const TargetEntry* output, const Aggref* aggregate) {
  if (aggregate == nullptr) {
    refuse(psprintf("the column \"%s\"", output->resname),
           "It is neither a key, nor an aggregate by itself or with one cast such as ::hll(12).",
           "Add it to GROUP BY, or select the bare aggregates and compute it when you read the "
           "roll-up.");
  }
  if (counted_type_of(aggregate) && OidIsValid(own_function("hll_exact_agg", {ANYOID}))) return;
  if (aggregate->aggdistinct != NIL) {
    refuse("this aggregate with DISTINCT",
           "Only count(DISTINCT x) can be kept, where x is an integer, a uuid or text in a "
           "deterministic collation. That needs the extension to be updated to 3.3.",
           "Cast x to such a type if that keeps equal values equal. For an estimate, write "
           "hll_agg(x).");
  }
  if (aggregate->aggorder != NIL) {
    refuse("an aggregate with ORDER BY", kOnlyNewRows, "Leave it out.");
  }
  check_mergeable(aggregate);
  for (int i = 1; i < list_length(aggregate->args); ++i) {
    if (!is_scalar(list_nth_node(TargetEntry, aggregate->args, i)->expr)) {
      refuse("a sketch whose parameters vary", "All of a column's sketches must merge.",
             "Give a constant precision. To count pairs, write hll_agg((a, b)).");
    }
  }
}

void check_immutable(Node* expressions) {
  foreach_ptr (Node, expression, castNode(List, expressions)) {
    // Planning fills in default arguments, and sees through such operators as text || integer.
    if (!is_mutable(as_node(expression_planner(reinterpret_cast<Expr*>(expression))))) continue;
    refuse("an expression that is not immutable",
           "Its value could differ between connections, or over time.",
           way_to_be_immutable(expression));
  }
}

void check_expressions(Node* expressions) {
  walk(expressions, [](Node* node) {
    if (IsA(node, Var) && castNode(Var, node)->varattno <= 0) {
      refuse("a system column or a whole row", "It can change while the event does not.",
             "Name the columns.");
    }
    if (IsA(node, FuncExpr) && is_named(castNode(FuncExpr, node)->funcid, {"hll_empty"}) &&
        list_length(castNode(FuncExpr, node)->args) < kOptionCount) {
      refuse("hll_empty with default parameters", "They could differ between connections.",
             "Give all four parameters.");
    }
    return true;
  });
}

void check_names(const Shape& shape) {
  List* taken = lappend(lappend(NIL, makeString(pstrdup(kLinkColumn))),
                        makeString(pstrdup(shape.column(shape.events_index()).name)));
  for (int i = 0; i < shape.events_index(); ++i) {
    void* name = makeString(pstrdup(shape.column(i).name));
    if (list_member(taken, name)) {
      ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
              errmsg("the roll-up already has a column \"%s\"", shape.column(i).name),
              errhint("Give this one another name with AS."));
    }
    taken = lappend(taken, name);
  }
}

// A list takes any precision, so such a cast would fail only once a group had grown.
void check_cast(Aggref* aggregate, int32 type_modifier) {
  Params built{};
  if (!find_built_params(aggregate, &built)) return;
  Params target{};
  check(target_of_typmod(type_modifier, built, &target));
  check(check_foldable(built, target));
}

void check_source(Oid table, Node* expressions) {
  Relation source = relation_open(table, AccessShareLock);
  if (!has_privs_of_role(GetUserId(), source->rd_rel->relowner)) {
    aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, RelationGetRelationName(source));
  }
  if (source->rd_rel->relpersistence == RELPERSISTENCE_TEMP) {
    refuse("a temporary table as its source", "It outlives the connection.",
           "Use an ordinary table.");
  }
  foreach_int (number, columns_in(expressions)) {
    if (is_virtual(TupleDescAttr(RelationGetDescr(source), number - 1))) {
      refuse("a virtual column", "Its expression can change while the events do not.",
             "Write out its expression.");
    }
  }
  relation_close(source, NoLock);
}

}  // namespace hll::pg
