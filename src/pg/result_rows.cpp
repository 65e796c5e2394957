#include "pg/result_rows.h"

extern "C" {
#include "utils/tuplestore.h"
}

namespace hll::pg {

ResultRows::ResultRows(FunctionCallInfo fcinfo)
    : result_(reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo)) {
  if (result_ == nullptr || (result_->allowedModes & SFRM_Materialize) == 0) {
    elog(ERROR, "set-valued function called in context that cannot accept a set");
  }
  MemoryContext caller = MemoryContextSwitchTo(result_->econtext->ecxt_per_query_memory);
  get_call_result_type(fcinfo, nullptr, &result_->setDesc);
  result_->returnMode = SFRM_Materialize;
  result_->setResult = tuplestore_begin_heap(true, false, work_mem);
  MemoryContextSwitchTo(caller);
}

void ResultRows::add(std::initializer_list<NullableDatum> fields) {
  auto* values = allocate_zeroed<Datum>(fields.size());
  auto* nulls = allocate_zeroed<bool>(fields.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    values[i] = fields.begin()[i].value;
    nulls[i] = fields.begin()[i].isnull;
  }
  tuplestore_putvalues(result_->setResult, result_->setDesc, values, nulls);
}

}  // namespace hll::pg
