#include "pg/support/nodes.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {

PlannerInfo* planner_with(ParamListInfo parameters) {
  PlannerInfo* root = makeNode(PlannerInfo);
  root->glob = makeNode(PlannerGlobal);
  root->glob->boundParams = parameters;
  return root;
}

Aggref* make_aggregate(Oid function, List* arguments) {
  Aggref* call = makeNode(Aggref);
  call->aggfnoid = function;
  call->aggtype = get_func_rettype(function);
  call->aggstar = arguments == NIL;
  call->aggkind = AGGKIND_NORMAL;
  call->aggsplit = AGGSPLIT_SIMPLE;
  call->aggno = call->aggtransno = call->location = -1;
  foreach_ptr (Expr, argument, arguments) {
    call->aggargtypes = lappend_oid(call->aggargtypes, exprType(as_node(argument)));
    call->args =
        lappend(call->args, makeTargetEntry(argument, list_length(call->args) + 1, nullptr, false));
  }
  return call;
}

Expr* call_of(Oid function, List* arguments) {
  return &makeFuncExpr(function, get_func_rettype(function), arguments, InvalidOid, InvalidOid,
                       COERCE_EXPLICIT_CALL)
              ->xpr;
}

Expr* operation_of(const char* name, Expr* left, Expr* right) {
  List* qualified =
      lappend(lappend(NIL, makeString(pstrdup("pg_catalog"))), makeString(pstrdup(name)));
  const Oid id = OpernameGetOprid(qualified, getBaseType(exprType(as_node(left))),
                                  getBaseType(exprType(as_node(right))));
  if (!OidIsValid(id)) elog(ERROR, "could not find operator %s", name);
  const Oid type = get_op_rettype(id);
  const Oid collation = exprCollation(as_node(right));
  Expr* operation = make_opclause(id, type, false, left, right,
                                  type_is_collatable(type) ? collation : InvalidOid, collation);
  set_opfuncid(castNode(OpExpr, operation));
  return operation;
}

Expr* first_not_null(std::initializer_list<Expr*> values) {
  CoalesceExpr* first = makeNode(CoalesceExpr);
  first->coalescetype = exprType(as_node(*values.begin()));
  first->location = -1;
  for (Expr* value : values) first->args = lappend(first->args, value);
  return &first->xpr;
}

Expr* cast_to(Oid type, Expr* value) {
  return as_expr(coerce_to_target_type(nullptr, as_node(value), exprType(as_node(value)), type, -1,
                                       COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1));
}

Expr* bigint_constant(int64 value) {
  return &makeConst(INT8OID, -1, InvalidOid, sizeof value, Int64GetDatum(value), false, true)->xpr;
}

Expr* null_like(Expr* value) {
  return &makeNullConst(exprType(as_node(value)), -1, exprCollation(as_node(value)))->xpr;
}

Expr* only_where(Expr* condition, Expr* value) {
  CaseWhen* branch = makeNode(CaseWhen);
  branch->expr = condition;
  branch->result = value;
  CaseExpr* choice = makeNode(CaseExpr);
  choice->casetype = exprType(as_node(value));
  choice->casecollid = exprCollation(as_node(value));
  choice->args = lappend(NIL, branch);
  choice->defresult = null_like(value);
  return &choice->xpr;
}

bool has_foreign_table(const List* range_table) {
  foreach_ptr (RangeTblEntry, table, range_table) {
    if (table->rtekind == RTE_RELATION && table->relkind == RELKIND_FOREIGN_TABLE) return true;
  }
  return false;
}

void check_rights_as(Query* query, Oid role) {
#if PG_VERSION_NUM >= 160000
  linitial_node(RTEPermissionInfo, query->rteperminfos)->checkAsUser = role;
#else
  linitial_node(RangeTblEntry, query->rtable)->checkAsUser = role;
#endif
}

Oid regclass_in(const Node* node) {
  if (node == nullptr || !IsA(node, Const)) return InvalidOid;
  const auto* constant = reinterpret_cast<const Const*>(node);
  const bool names_one = constant->consttype == REGCLASSOID && !constant->constisnull;
  return names_one ? DatumGetObjectId(constant->constvalue) : InvalidOid;
}

Node* replace_by_columns(Node* tree, const List* columns) {
  return rewrite(tree, [=](Node* node) -> Node* {
    // A constant stays one, since a sketch's options and a time's unit must not vary.
    if (IsA(node, Const)) return nullptr;
    for (int i = 0; i < list_length(columns); ++i) {
      if (!equal(list_nth(columns, i), node)) continue;
      return as_node(
          makeVar(OUTER_VAR, i + 1, exprType(node), exprTypmod(node), exprCollation(node), 0));
    }
    return nullptr;
  });
}

}  // namespace hll::pg
