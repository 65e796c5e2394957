#include <cmath>

#include "core/exact/stored_set.h"

#include "pg/support/datum.h"
#include "pg/support/settings.h"

extern "C" {
#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/tuplestore.h"
}

namespace hll::pg {

StoredView validated_view(Datum datum) {
  StoredView view;
  check(validate(bytes_of(datum), current_arena(), &view));
  return view;
}

Datum datum_of(const Output& output) {
  // Only a set can be that large.
  if (output.size > stored_set::kMostBytes) report_error(fail(Fault::kSetTooLarge));
  SET_VARSIZE(output.block, VARHDRSZ + output.size);
  return PointerGetDatum(output.block);
}

Datum plain_datum(Datum datum) {
  const Datum whole = PointerGetDatum(PG_DETOAST_DATUM_PACKED(datum));
  const Bytes stored = bytes_of(whole);
  StoredView view;
  if (!format2::has_encoding(stored, Encoding::kCompact) || !parse(stored, &view).ok()) {
    return whole;
  }
  Sketch sketch(current_arena());
  Output output = varlena_output();
  if (sketch.merge(view).ok()) encode(sketch, &output);
  sketch.clear();
  if (output.block == nullptr) return whole;
  if (whole != datum) pfree(DatumGetPointer(whole));
  return datum_of(output);
}

Datum return_sketch(FunctionCallInfo fcinfo, Sketch& sketch) {
  if (sketch.kind() == Kind::kAbsent) PG_RETURN_NULL();
  check(sketch.check_narrowing(current_arena()));
  Output output = varlena_output();
  encode(sketch, &output, format1_max_sparse);
  return datum_of(output);
}

Datum count_datum(double count) {
  if (count >= 0x1p63) report_error(fail(Fault::kSaturated));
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

void add_result_row(FunctionCallInfo fcinfo, std::initializer_list<NullableDatum> fields) {
  auto* values = allocate_zeroed<Datum>(fields.size());
  auto* nulls = allocate_zeroed<bool>(fields.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    values[i] = fields.begin()[i].value;
    nulls[i] = fields.begin()[i].isnull;
  }
  const auto* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
  tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

Datum return_unchanged(FunctionCallInfo fcinfo, int position) {
  if (PG_ARGISNULL(position)) PG_RETURN_NULL();
  const Datum plain = plain_datum(PG_GETARG_DATUM(position));
  validated_view(plain);
  return plain;
}

}  // namespace hll::pg
