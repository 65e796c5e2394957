// Import, export and the aggregates that hash as other systems do.
#include "core/interop/redis.h"

#include "pg/functions/aggregates.h"

namespace hll::pg {
namespace {

uint64_t redis_digest(Datum text) { return redis::hash_element(as_utf8(bytes_of(text))); }

ValueHasher redis_hasher(ScalarHash::of<redis_digest>());

Accumulator redis_accumulator(FunctionCallInfo /*fcinfo*/) {
  return Accumulator::of_values(&redis_hasher, redis::kParams);
}

}  // namespace

// Adds a text as PFADD would.
HLL_FUNCTION(hll_redis_trans) { return add_row(fcinfo, redis_accumulator(fcinfo)); }

AccumulatorMaker maker_of_exchange_transition(PGFunction transition) {
  return transition == hll_redis_trans ? redis_accumulator : nullptr;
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
