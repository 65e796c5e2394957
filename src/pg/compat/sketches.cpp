// hll_empty, and adding one hash to a format 1 sketch.
#include "core/sketch/combine.h"

#include "pg/support/datum.h"
#include "pg/support/parameters.h"

namespace hll::pg {
namespace {

Datum add_hashval(FunctionCallInfo fcinfo, int sketch_position, int hash_position) {
  if (PG_ARGISNULL(hash_position)) return return_unchanged(fcinfo, sketch_position);
  const View stored = view_argument(fcinfo, sketch_position);
  const bool has_params = stored.kind != Kind::kAbsent && stored.params.format() == 1;
  Sketch added(current_arena(), has_params ? stored.params : default_format1_params());
  added.add(PG_GETARG_INT64(hash_position));
  Sketch result(current_arena());
  check(unite_keeping_precision(stored, added.view(), &result));
  return return_sketch(fcinfo, result);
}

}  // namespace

// hll || hll_hashval
HLL_FUNCTION(hll_add) { return add_hashval(fcinfo, 0, 1); }

// hll_hashval || hll
HLL_FUNCTION(hll_add_rev) { return add_hashval(fcinfo, 1, 0); }

// An empty format 1 sketch, from up to four parameters.
HLL_FUNCTION(hll_empty0) {
  Sketch empty(current_arena(), format1_arguments(fcinfo, 0));
  return return_sketch(fcinfo, empty);
}
HLL_ALIAS(hll_empty1, hll_empty0)
HLL_ALIAS(hll_empty2, hll_empty0)
HLL_ALIAS(hll_empty3, hll_empty0)
HLL_ALIAS(hll_empty4, hll_empty0)

}  // namespace hll::pg
