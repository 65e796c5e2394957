// The plain functions that make and combine sketches.
#include "core/combine.h"
#include "core/redis.h"

#include "pg/datum.h"
#include "pg/parameters.h"
#include "pg/value_hasher.h"

namespace hll::pg {
namespace {

// The result when the other side is NULL.
Datum unchanged(FunctionCallInfo fcinfo, int position) {
  if (PG_ARGISNULL(position)) PG_RETURN_NULL();
  validated_view(PG_GETARG_DATUM(position));
  return PG_GETARG_DATUM(position);
}

Datum return_update(FunctionCallInfo fcinfo, const View& left, const View& right) {
  Sketch result(current_arena());
  check(update(left, right, &result));
  return return_sketch(fcinfo, result);
}

Datum return_empty(FunctionCallInfo fcinfo, const Params& params) {
  Sketch empty(current_arena(), params);
  return return_sketch(fcinfo, empty);
}

Datum add_hashval(FunctionCallInfo fcinfo, int sketch_position, int hash_position) {
  if (PG_ARGISNULL(hash_position)) return unchanged(fcinfo, sketch_position);
  const View stored = view_argument(fcinfo, sketch_position);
  const bool has_params = stored.kind != Kind::kAbsent && stored.params.format() == 1;
  Sketch added(current_arena(), has_params ? stored.params : default_format1_params());
  added.add<WholeHash>(PG_GETARG_INT64(hash_position));
  return return_update(fcinfo, stored, added.view());
}

}  // namespace

// The format 2 sketch of one value.
HLL_FUNCTION(hll_of) {
  ValueHasher& hasher = ValueHasher::for_argument(fcinfo, 0);
  const Params params = xxh3_argument(fcinfo, 1);
  if (PG_ARGISNULL(0)) return return_empty(fcinfo, params);
  auto* result = static_cast<uint8_t*>(palloc(VARHDRSZ + format2::kSingletonBytes));
  SET_VARSIZE(result, VARHDRSZ + format2::kSingletonBytes);
  format2::write_singleton(result + VARHDRSZ, params, hasher(PG_GETARG_DATUM(0)));
  PG_RETURN_POINTER(result);
}

// hll || hll
HLL_FUNCTION(hll_union) {
  if (PG_ARGISNULL(0)) return unchanged(fcinfo, 1);
  if (PG_ARGISNULL(1)) return unchanged(fcinfo, 0);
  const View left = view_of(PG_GETARG_DATUM(0));
  return return_update(fcinfo, left, view_of(PG_GETARG_DATUM(1)));
}

// hll || hll_hashval
HLL_FUNCTION(hll_add) { return add_hashval(fcinfo, 0, 1); }

// hll_hashval || hll
HLL_FUNCTION(hll_add_rev) { return add_hashval(fcinfo, 1, 0); }

// An empty format 1 sketch, from up to four parameters.
HLL_FUNCTION(hll_empty0) { return return_empty(fcinfo, format1_arguments(fcinfo, 0)); }
HLL_ALIAS(hll_empty1, hll_empty0)
HLL_ALIAS(hll_empty2, hll_empty0)
HLL_ALIAS(hll_empty3, hll_empty0)
HLL_ALIAS(hll_empty4, hll_empty0)

// A sketch from what Redis's GET returns.
HLL_FUNCTION(hll_from_redis) {
  Sketch sketch(current_arena());
  check(redis::decode(bytes_of(PG_GETARG_DATUM(0)), &sketch), Source::kRedis);
  return return_sketch(fcinfo, sketch);
}

// A value for Redis's SET.
HLL_FUNCTION(hll_to_redis) {
  Output output = varlena_output();
  check(redis::encode(view_of(PG_GETARG_DATUM(0)), &output));
  return datum_of(output);
}

}  // namespace hll::pg
