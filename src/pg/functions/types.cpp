// The type hll, which looks like bytea: input, output, casts and hll_info.
#include "core/sketch/combine.h"

#include "pg/functions/misspellings.h"
#include "pg/functions/typmod.h"
#include "pg/support/datum.h"

namespace hll::pg {
namespace {

Datum compact_datum(Sketch& sketch) {
  Output output = varlena_output();
  encode_compactly(sketch, &output);
  return datum_of(output);
}

// Checks the bytes and applies a type modifier, if there is one. Bytes that already suit it are
// kept as they are.
Datum accept(FunctionCallInfo fcinfo, Datum value, int32 typmod, Source source) {
  StoredView view;
  const Bytes bytes = bytes_of(value);
  Status status = validate(bytes, current_arena(), &view);
  const char* hint = nullptr;
  if (!status.ok()) {
    hint = misspelling_hint(bytes, source == Source::kText);
  } else if (typmod == kExactTypmod) {
    if (!is_estimate(view.kind)) return value;
    status = fail(Fault::kNotASet);
  } else {
    if (typmod < 0) return value;
    Params target{};
    status = target_of_typmod(typmod, view.params, &target);
    const bool is_compact = is_compact_typmod(typmod);
    if (target == view.params && is_compact == (view.encoding == Encoding::kCompact)) return value;
    Sketch sketch(current_arena());
    if (status.ok()) status = convert(view, target, &sketch);
    if (status.ok()) return is_compact ? compact_datum(sketch) : return_sketch(fcinfo, sketch);
  }
  report(status, source, fcinfo->context, hint);
  PG_RETURN_NULL();
}

Datum refuse_lost_backslash(FunctionCallInfo fcinfo, Source source) {
  report(fail(Fault::kLostBackslash), source, fcinfo->context, kLostBackslashHint);
  PG_RETURN_NULL();
}

// PostgreSQL passes input and receive functions the type modifier however they are declared.
int32 input_typmod(FunctionCallInfo fcinfo) { return PG_NARGS() > 2 ? PG_GETARG_INT32(2) : -1; }

}  // namespace

// Text input. Handing byteain our own call keeps its errors soft.
HLL_FUNCTION(hll_in) {
  // A raw format 1 header byte means that an escape has consumed the \x. The server's own output
  // never has one, since it is a control character.
  if (static_cast<uint8_t>(PG_GETARG_CSTRING(0)[0]) >> 4U == 1) {
    return refuse_lost_backslash(fcinfo, Source::kText);
  }
  const char* text = PG_GETARG_CSTRING(0);
  if (const char* hint = misplaced_hex_hint(text)) {
    report(fail(Fault::kFormat, static_cast<uint8_t>(text[0]) >> 4U), Source::kText,
           fcinfo->context, hint);
    PG_RETURN_NULL();
  }
  const Datum value = byteain(fcinfo);
  if (SOFT_ERROR_OCCURRED(fcinfo->context)) PG_RETURN_NULL();
  return accept(fcinfo, value, input_typmod(fcinfo), Source::kText);
}

// Binary input.
HLL_FUNCTION(hll_recv) {
  return accept(fcinfo, bytearecv(fcinfo), input_typmod(fcinfo), Source::kBinary);
}

// The cast from bytea.
HLL_FUNCTION(hll_from_bytea) {
  const Datum value = PointerGetDatum(PG_GETARG_BYTEA_PP(0));
  if (has_lost_backslash(bytes_of(value))) return refuse_lost_backslash(fcinfo, Source::kBinary);
  return accept(fcinfo, value, -1, Source::kBinary);
}

// The cast to a type modifier.
HLL_FUNCTION(hll) {
  return accept(fcinfo, PG_GETARG_DATUM(0), PG_GETARG_INT32(1), Source::kStored);
}

// These do not validate, so that a damaged value can still be found and dumped.
HLL_ALIAS(hll_out, byteaout)
HLL_ALIAS(hll_send, byteasend)

// (format, hash, encoding, log2m, bytes, standard_error)
HLL_FUNCTION(hll_info) {
  // In the order of the enum.
  constexpr const char* kEncodings[] = {"undefined", "empty",   "list", "sparse",
                                        "dense",     "compact", "set"};
  const Datum stored = PointerGetDatum(PG_GETARG_BYTEA_PP(0));
  const StoredView view = validated_view(stored);
  const Params& params = view.params;
  return result_row(fcinfo,
                    {UInt32GetDatum(params.format()), CStringGetTextDatum(params.family().name),
                     CStringGetTextDatum(kEncodings[static_cast<size_t>(view.encoding)]),
                     Int32GetDatum(params.log2m), UInt32GetDatum(bytes_of(stored).size),
                     Float8GetDatum(standard_error(params))});
}

}  // namespace hll::pg
