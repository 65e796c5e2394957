#include <cmath>

#include "pg/datum.h"
#include "pg/settings.h"

extern "C" {
#include "access/htup_details.h"
#include "funcapi.h"
}

namespace hll::pg {

View validated_view(Datum datum) {
  View view;
  check(validate(bytes_of(datum), current_arena(), &view));
  return view;
}

Datum datum_of(const Output& output) {
  SET_VARSIZE(output.block, VARHDRSZ + output.size);
  return PointerGetDatum(output.block);
}

Datum return_sketch(FunctionCallInfo fcinfo, Sketch& sketch) {
  if (sketch.kind() == Kind::kAbsent) PG_RETURN_NULL();
  check(sketch.check_narrowing(current_arena()));
  Output output = varlena_output();
  encode(sketch, &output, format1_max_sparse);
  return datum_of(output);
}

Datum count_datum(double count) {
  if (count >= 0x1p63) raise_error(fail(Fault::kSaturated));
  return Int64GetDatum(std::llround(count));
}

Datum result_row(FunctionCallInfo fcinfo, std::initializer_list<Datum> fields) {
  if (fcinfo->flinfo->fn_extra == nullptr) {
    MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
    TupleDesc shape = nullptr;
    if (get_call_result_type(fcinfo, nullptr, &shape) != TYPEFUNC_COMPOSITE ||
        shape->natts != static_cast<int>(fields.size())) {
      elog(ERROR, "function is declared with the wrong result type");
    }
    fcinfo->flinfo->fn_extra = BlessTupleDesc(shape);
    MemoryContextSwitchTo(caller);
  }
  return HeapTupleGetDatum(heap_form_tuple(static_cast<TupleDesc>(fcinfo->flinfo->fn_extra),
                                           const_cast<Datum*>(fields.begin()),
                                           allocate_zeroed<bool>(fields.size())));
}

}  // namespace hll::pg
