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
