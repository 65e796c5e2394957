#include "pg/rollup/query/refusals.h"
#include "core/sketch/combine.h"
#include "pg/batch/grouping/grouping_plan.h"
#include "pg/batch/grouping/known_aggregates.h"
#include "pg/batch/grouping/sketch_recipe.h"
#include "pg/batch/rows/inspection.h"
#include "pg/functions/typmod.h"
#include "pg/support/calls.h"
#include "pg/support/catalog.h"
#include "pg/support/nodes.h"
#include "pg/support/old_catalog.h"
#include "pg/support/parameters.h"
#include "pg/times/times.h"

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
           "Leave it out, and compute it from the table. A roll-up can keep count, "
           "count(DISTINCT), sum, avg, min, max, bool_and, bool_or and sketches.");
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

// The innermost call or cast that is not immutable.
Node* mutable_part_of(Node* expression) {
  Node* found = expression;
  walk(expression, [&](Node* node) {
    if (!is_mutable(node)) return false;
    if (!IsA(node, List)) found = node;
    return true;
  });
  return found;
}

[[noreturn]] void refuse_as_mutable(Node* part) {
  const CallParts call = call_in(part);
  const char* name = IsA(part, FuncExpr) ? get_func_name(call.function) : "";
  const auto because = [](const char* reason, const char* way_out) {
    refuse("an expression that is not immutable", reason, way_out);
  };
  if (contain_volatile_functions(part)) {
    because(psprintf("%s can give another value each time that a row is counted.",
                     name[0] == '\0' ? "It" : name),
            "Store its result in a column of the table, and use that.");
  }
  if (call.arguments == NIL && is_time_type(exprType(part)) && !IsA(part, CoerceViaIO)) {
    because("The current time changes, and a row that has been counted stays counted.",
            "Leave that out of the roll-up, and keep it in your queries. To drop old periods, pass "
            "expire.");
  }
  if (has_name(name, {"to_char"})) {
    because("to_char follows each connection's language and time zone.",
            "Group by the period, as in date_trunc('month', ts, 'UTC'). Queries on the table can "
            "still format it with to_char.");
  }
  if (has_name(name, {"concat", "concat_ws", "format"})) {
    because(psprintf("%s follows each connection's settings for some types.", name),
            "Make each part a key, or join texts with ||.");
  }
  if (call.function == F_TIMESTAMPTZ_DATE) {
    because("The date becomes a time in each connection's own time zone.",
            "Cast the date first, as in date_trunc('month', day::timestamp)::date.");
  }
  if (call.function >= FirstNormalObjectId) {
    because(psprintf("The function %s is not declared IMMUTABLE.", get_func_name(call.function)),
            "Declare it so if its result depends on its arguments alone. Otherwise group by those "
            "arguments.");
  }
  if (!IsA(part, CoerceViaIO) && has_node(part, [](Node* node) {
        return (IsA(node, Var) || IsA(node, Const) || IsA(node, FuncExpr)) &&
               exprType(node) == TIMESTAMPTZOID;
      })) {
    because("Its value follows each connection's time zone.",
            "Name the time zone, as in (ts AT TIME ZONE 'UTC')::date, date_trunc('hour', ts, "
            "'UTC') or ts >= '2026-01-01 00:00+00'.");
  }
  refuse("an expression that is not immutable",
         psprintf("%s could give another value in another connection, or later.",
                  IsA(part, CoerceViaIO) ? "A cast to or from text"
                  : name[0] == '\0'      ? "It"
                                         : name),
         "Group by the columns themselves, and compute it in your queries.");
}

// Null if it has none.
const char* clause_for_readers_in(const Query* query) {
  if (query->sortClause != NIL) return "ORDER BY";
  if (query->limitCount != nullptr || query->limitOffset != nullptr) return "LIMIT or OFFSET";
  if (query->distinctClause != NIL) return "SELECT DISTINCT";
  if (query->hasWindowFuncs) return "a window function";
  return query->hasTargetSRFs ? "a set-returning function" : nullptr;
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
  if (table != nullptr && table->rtekind == RTE_RELATION &&
      (table->relkind == RELKIND_VIEW || table->relkind == RELKIND_MATVIEW)) {
    refuse("a view as its source", "It is kept current by triggers on a table.",
           "Name the table that holds the events. Queries on a plain view of that table can then "
           "be answered from the roll-up too.");
  }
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
  if (const char* clause = clause_for_readers_in(query)) {
    refuse(clause, "It has one row for each group, in no order.", kWhenReading);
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
  if (counted_type_of(aggregate)) {
    if (OidIsValid(own_function("hll_exact_agg", {ANYOID}))) return;
    reject_old_catalog("count(DISTINCT) in a roll-up");
  }
  if (aggregate->aggdistinct != NIL && aggregate->aggorder == NIL &&
      aggregate->aggfnoid == F_COUNT_ANY) {
    refuse(psprintf("count(DISTINCT) of type %s",
                    format_type_be(linitial_oid(aggregate->aggargtypes))),
           "It can keep the values of integers, uuids, and text in a deterministic collation.",
           "If x has few values, make it a key instead. Otherwise cast x to such a type, here and "
           "in your queries, or write hll_agg(x) for an estimate.");
  }
  if (aggregate->aggdistinct != NIL && aggregate->aggorder == NIL) {
    refuse("this aggregate with DISTINCT",
           "Of the aggregates with DISTINCT, it can keep only count.",
           "Make the value a key instead. Queries on the table can then use it with DISTINCT.");
  }
  check_mergeable(aggregate);
  if (aggregate->aggorder != NIL) {
    refuse("an aggregate with ORDER BY", "The order does not change this aggregate's result.",
           "Leave the ORDER BY out.");
  }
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
    Node* planned = as_node(expression_planner(as_expr(expression)));
    if (is_mutable(planned)) refuse_as_mutable(mutable_part_of(planned));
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

void require_ownership_of_source(Oid table) {
  if (!has_privs_of_role(GetUserId(), owner_of(table))) {
    aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(table));
  }
}

void check_source(Oid table, Node* expressions) {
  Relation source = relation_open(table, AccessShareLock);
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
