// Import and export.
#include "pg/functions/aggregates.h"
#include "pg/functions/misspellings.h"
#include "pg/functions/systems.h"

namespace hll::pg {
namespace {

void import_bytes(const System& system, Bytes bytes, Sketch* result) {
  const Status status = system.decode(bytes, result);
  if (status.ok()) return;
  const char* hint =
      system.has_header(bytes) ? other_family_hint(bytes) : misplaced_import_hint(bytes);
  ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
          errmsg("invalid %s HyperLogLog value", system.name), errdetail_damage(status),
          hint != nullptr ? errhint("%s", hint)
                          : errhint("Pass the exact bytes that %s.", system.origin));
}

Datum import_from(const System& system, FunctionCallInfo fcinfo) {
  Sketch sketch(current_arena());
  import_bytes(system, bytes_of(PG_GETARG_DATUM(0)), &sketch);
  return return_sketch(fcinfo, sketch);
}

template <const System& kSystem>
Accumulator import_accumulator(FunctionCallInfo /*fcinfo*/) {
  return Accumulator::of_imports(
      [](Bytes bytes, Sketch* result) { import_bytes(kSystem, bytes, result); });
}

[[noreturn]] void reject_export(const System& system, const Params& params) {
  const auto [lowest, highest] = system.log2m;
  const char* hint =
      psprintf("Build the sketch with hll_%s_agg or hll_from_%s.", system.in_sql, system.in_sql);
  if (system.is_own_hash(params.hash)) {
    hint = params.log2m > highest
               ? psprintf("Cast it with ::hll(%u) first.", highest)
               : psprintf("Build it with log2m %u or more, and do not fold it.", lowest);
  }
  ereport(
      ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
      errmsg("cannot export a sketch with hash %s and log2m %u to %s", params.family().name,
             params.log2m, system.name),
      errdetail("%s reads only sketches with its own hash and log2m %s.", system.name,
                lowest == highest ? psprintf("%u", lowest) : psprintf("%u to %u", lowest, highest)),
      errhint("%s", hint));
}

Datum export_to(const System& system, FunctionCallInfo fcinfo) {
  View view = view_of(PG_GETARG_DATUM(0));
  if (view.kind == Kind::kSet) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("cannot export an exact set to %s", system.name),
            errhint("Build that system's sketch from the set's hll_members."));
  }
  if (!system.is_own_hash(view.params.hash) || !system.log2m.has(view.params.log2m)) {
    if (view.has_content()) reject_export(system, view.params);
    view.params.log2m = system.default_log2m;
  }
  Output output = varlena_output();
  check(system.encode(view, &output));
  return datum_of(output);
}

}  // namespace

HLL_FUNCTION(hll_from_redis) { return import_from(kRedis, fcinfo); }
HLL_FUNCTION(hll_from_datasketches) { return import_from(kDataSketches, fcinfo); }
HLL_FUNCTION(hll_from_trino) { return import_from(kTrino, fcinfo); }
HLL_FUNCTION(hll_from_bigquery) { return import_from(kBigQuery, fcinfo); }

AccumulatorMaker maker_of_importer(PGFunction function) {
  if (function == hll_from_datasketches) return import_accumulator<kDataSketches>;
  if (function == hll_from_trino) return import_accumulator<kTrino>;
  if (function == hll_from_bigquery) return import_accumulator<kBigQuery>;
  return function == hll_from_redis ? import_accumulator<kRedis> : nullptr;
}

HLL_FUNCTION(hll_to_redis) { return export_to(kRedis, fcinfo); }
HLL_FUNCTION(hll_to_datasketches) { return export_to(kDataSketches, fcinfo); }
HLL_FUNCTION(hll_to_trino) { return export_to(kTrino, fcinfo); }
HLL_FUNCTION(hll_to_bigquery) { return export_to(kBigQuery, fcinfo); }

}  // namespace hll::pg
