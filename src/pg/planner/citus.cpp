// Citus sends hll_union_agg to its shards, and fetches every row for an aggregate that takes any
// type. So in a query of its tables hll_agg(x) becomes hll_union_agg(hll_of(x)), which has the same
// bytes.
#include "pg/planner/citus.h"
#include "pg/batch/rows/inspection.h"
#include "pg/rollup/catalog/triggers.h"
#include "pg/support/catalog.h"
#include "pg/support/neighbours.h"

extern "C" {
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"
#include "storage/lmgr.h"
}

namespace hll::pg {
namespace {

planner_hook_type planner_after_citus = nullptr;

Oid own_function_like(const char* name, const Aggref* call) {
  return list_length(call->args) == 1 ? own_function(name, {ANYOID})
                                      : own_function(name, {ANYOID, INT4OID});
}

bool is_call_of(const char* name, const Aggref* call) {
  return is_named(call->aggfnoid, {name}) && call->aggfnoid == own_function_like(name, call);
}

// hll_of makes an empty sketch of NULL, where hll_agg makes none.
Aggref* union_for(const Aggref* call) {
  List* arguments = get_tlist_exprs(call->args, false);
  const Oid single = own_function_like("hll_of", call);
  const Oid sketch = get_func_rettype(single);
  Aggref* merged =
      make_aggregate(own_function("hll_union_agg", {sketch}),
                     lappend(NIL, makeFuncExpr(single, sketch, arguments, InvalidOid,
                                               call->inputcollid, COERCE_EXPLICIT_CALL)));
  Expr* has_value = is_not_null(copy_of(static_cast<Expr*>(linitial(arguments))));
  merged->aggfilter =
      reinterpret_cast<Expr*>(make_and_qual(as_node(call->aggfilter), as_node(has_value)));
  merged->agglevelsup = call->agglevelsup;
  return merged;
}

Node* count_of(Aggref* sketch) {
  Expr* count = call_of(own_function("hll_count", {sketch->aggtype}), lappend(NIL, sketch));
  return as_node(first_not_null({count, bigint_constant(0)}));
}

// The value is computed twice. And a varying precision must stay an error, where a union would
// fold.
bool can_replace(const Aggref* call) {
  return call->aggfnoid >= FirstNormalObjectId &&
         (is_call_of("hll_agg", call) || is_call_of("hll_count_distinct", call)) &&
         call->aggorder == NIL && !contain_volatile_functions(as_node(call->args)) &&
         (list_length(call->args) == 1 || is_scalar(lsecond_node(TargetEntry, call->args)->expr));
}

Node* with_unions(Node* node, void* /*unused*/) {
  if (node == nullptr) return nullptr;
  const auto self = as_callback<Mutator>(with_unions);
  if (IsA(node, Query)) return as_node(query_tree_mutator(castNode(Query, node), self, nullptr, 0));
  if (!IsA(node, Aggref) || !can_replace(castNode(Aggref, node))) {
    return expression_tree_mutator(node, self, nullptr);
  }
  Aggref* merged = union_for(copy_of(castNode(Aggref, node)));
  return exprType(node) == INT8OID ? count_of(merged) : as_node(merged);
}

bool needs_unions(Query* query) {
  bool has_call = false;
  bool has_shards = false;
  walk_query(query, [&](Node* node) {
    has_call = has_call || (IsA(node, Aggref) && can_replace(castNode(Aggref, node)));
  });
  walk_query(has_call ? query : nullptr, [&](Node* node) {
    has_shards |= IsA(node, RangeTblEntry) &&
                  castNode(RangeTblEntry, node)->rtekind == RTE_RELATION &&
                  is_distributed(castNode(RangeTblEntry, node)->relid);
  });
  return has_shards;
}

// Citus would only advise dropping the table's triggers.
void refuse_distributing_a_source(Query* query) {
  walk(as_node(query->targetList), [](Node* node) {
    if (!IsA(node, FuncExpr) ||
        !is_named(castNode(FuncExpr, node)->funcid,
                  {"create_distributed_table", "create_distributed_table_concurrently",
                   "create_reference_table", "citus_add_local_table_to_metadata"})) {
      return true;
    }
    const List* arguments = castNode(FuncExpr, node)->args;
    const Oid table =
        arguments == NIL ? InvalidOid : regclass_in(static_cast<Node*>(linitial(arguments)));
    if (get_rel_name(table) == nullptr) return false;
    LockRelationOid(table, AccessShareLock);
    const bool is_source = descriptions_on(table) != NIL;
    UnlockRelationOid(table, AccessShareLock);
    if (!is_source) return false;
    ereport(
        ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
        errmsg("cannot distribute \"%s\" while a roll-up follows it", get_rel_name(table)),
        errhint("Call hll_detach_rollup first. Afterwards pass the query that it returns to "
                "hll_alter_rollup, with a follow. The roll-up keeps its history, and is polled."));
  });
}

PlannedStmt* plan_for_citus(Query* query, const char* text, int options, ParamListInfo parameters) {
  if (!has_citus()) return planner_after_citus(query, text, options, parameters);
  refuse_distributing_a_source(query);
  if (needs_unions(query)) query = castNode(Query, with_unions(as_node(query), nullptr));
  return planner_after_citus(query, text, options, parameters);
}

}  // namespace

void init_citus() {
  planner_after_citus = planner_hook != nullptr ? planner_hook : standard_planner;
  planner_hook = plan_for_citus;
}

}  // namespace hll::pg
