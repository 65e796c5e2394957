// The plain functions that make and combine sketches.
#include "core/sketch/combine.h"

#include "pg/support/datum.h"
#include "pg/support/parameters.h"
#include "pg/values/value_hasher.h"

namespace hll::pg {

// The format 2 sketch of one value.
HLL_FUNCTION(hll_of) {
  ValueHasher& hasher = ValueHasher::for_argument(fcinfo, 0);
  const Params params = format2_argument(fcinfo, 1);
  if (PG_ARGISNULL(0)) {
    Sketch empty(current_arena(), params);
    return return_sketch(fcinfo, empty);
  }
  auto* result = static_cast<uint8_t*>(palloc(VARHDRSZ + format2::kSingletonBytes));
  SET_VARSIZE(result, VARHDRSZ + format2::kSingletonBytes);
  format2::write_singleton(result + VARHDRSZ, params, hasher(PG_GETARG_DATUM(0)));
  PG_RETURN_POINTER(result);
}

// The format 2 sketch of an array's elements.
HLL_FUNCTION(hll_of_elements) {
  ValueHasher& hasher = ValueHasher::for_argument(fcinfo, 0);
  Sketch sketch(current_arena(), format2_argument(fcinfo, 1));
  if (!PG_ARGISNULL(0)) hasher.add_elements(PG_GETARG_DATUM(0), &sketch);
  return return_sketch(fcinfo, sketch);
}

// hll || hll
HLL_FUNCTION(hll_union) {
  if (PG_ARGISNULL(0)) return return_unchanged(fcinfo, 1);
  if (PG_ARGISNULL(1)) return return_unchanged(fcinfo, 0);
  const View left = view_of(PG_GETARG_DATUM(0));
  Sketch result(current_arena());
  check(unite_keeping_precision(left, view_of(PG_GETARG_DATUM(1)), &result));
  return return_sketch(fcinfo, result);
}

}  // namespace hll::pg
