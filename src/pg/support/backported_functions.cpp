#include "pg/support/pg.h"

#if PG_VERSION_NUM < 150000
extern "C" {
#include "funcapi.h"
#include "utils/tuplestore.h"
}

void InitMaterializedSRF(FunctionCallInfo fcinfo, bits32 flags) {
  auto* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
  if (result == nullptr || (result->allowedModes & SFRM_Materialize) == 0) {
    elog(ERROR, "set-valued function called in context that cannot accept a set");
  }
  MemoryContext caller = MemoryContextSwitchTo(result->econtext->ecxt_per_query_memory);
  if ((flags & MAT_SRF_USE_EXPECTED_DESC) != 0 && result->expectedDesc != nullptr) {
    result->setDesc = CreateTupleDescCopy(result->expectedDesc);
  } else if (get_call_result_type(fcinfo, nullptr, &result->setDesc) != TYPEFUNC_COMPOSITE) {
    elog(ERROR, "return type must be a row type");
  }
  result->returnMode = SFRM_Materialize;
  result->setResult = tuplestore_begin_heap(true, false, work_mem);
  MemoryContextSwitchTo(caller);
}
#endif

#if PG_VERSION_NUM < 160000
extern "C" {
#include "catalog/pg_database.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
}

AclResult object_aclcheck(Oid catalog, Oid object, Oid role, AclMode mode) {
  switch (catalog) {
    case DatabaseRelationId: return pg_database_aclcheck(object, role, mode);
    case NamespaceRelationId: return pg_namespace_aclcheck(object, role, mode);
    case ProcedureRelationId: return pg_proc_aclcheck(object, role, mode);
    default: elog(ERROR, "cannot check rights in catalog %u", catalog);
  }
}
#endif
