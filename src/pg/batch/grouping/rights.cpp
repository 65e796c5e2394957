#include <initializer_list>

#include "pg/batch/grouping/aggregate_catalog.h"
#include "pg/batch/grouping/rights.h"
#include "pg/support/nodes.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_proc.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace hll::pg {

void check_may_execute(Oid function, Oid role, ObjectType kind) {
#if PG_VERSION_NUM >= 160000
  const AclResult result = object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE);
#else
  const AclResult result = pg_proc_aclcheck(function, role, ACL_EXECUTE);
#endif
  if (result != ACLCHECK_OK) aclcheck_error(result, kind, get_func_name(function));
  InvokeFunctionExecuteHook(function);
}

void check_may_aggregate(Oid aggregate) {
  check_may_execute(aggregate, GetUserId(), OBJECT_AGGREGATE);
  HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(aggregate));
  const Oid owner = reinterpret_cast<Form_pg_proc>(GETSTRUCT(function))->proowner;
  ReleaseSysCache(function);
  const AggregateEntry entry = AggregateEntry::of(aggregate);
  for (const Oid part : {entry.transition, entry.final}) {
    if (OidIsValid(part)) check_may_execute(part, owner, OBJECT_FUNCTION);
  }
}

// The interpreter checks the functions of the other kinds of node, which only it evaluates.
void check_may_evaluate(Node* expression) {
  walk(expression, [](Node* node) {
    if (IsA(node, FuncExpr) || IsA(node, OpExpr) || IsA(node, ScalarArrayOpExpr)) {
      check_functions_in_node(
          node,
          [](Oid function, void* /*unused*/) {
            check_may_execute(function, GetUserId(), OBJECT_FUNCTION);
            return false;
          },
          nullptr);
    }
    return true;
  });
}

}  // namespace hll::pg
