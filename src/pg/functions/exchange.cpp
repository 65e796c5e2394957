// Import, export and the aggregates that hash as other systems do.
#include "core/interop/redis.h"

#include "pg/functions/aggregates.h"

namespace hll::pg {

// Adds a text as PFADD would.
HLL_FUNCTION(hll_redis_trans) {
  ValueHasher hasher([](Datum text) { return redis::hash_element(as_utf8(bytes_of(text))); });
  return add_row(fcinfo, Accumulator::of_values(&hasher, redis::kParams));
}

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
