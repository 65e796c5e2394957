// hll_add_agg's transitions, and the final functions on which users build aggregates of their own.
#include <cmath>

#include "pg/functions/aggregates.h"

namespace hll::pg {
namespace {

// NULL for no rows, and for an undefined sketch.
template <typename Convert>
Datum return_estimate(FunctionCallInfo fcinfo, Convert convert) {
  auto* state = state_argument<Sketch>(fcinfo);
  if (state == nullptr || state->kind() == Kind::kAbsent || state->kind() == Kind::kUndefined) {
    PG_RETURN_NULL();
  }
  return convert(estimate_of(state));
}

// Out of line, so that the usual row does not pay for checking parameters.
pg_noinline Datum add_with_new_parameters(FunctionCallInfo fcinfo) {
  return add_unusual_row(fcinfo, Accumulator::of_hashes(format1_arguments(fcinfo, 2)));
}

}  // namespace

// Adds a hash: (state, hashval [, up to four parameters]). Parameters may differ from row to row,
// and taking the coarsest keeps row order out of the result.
HLL_FUNCTION(hll_add_trans0) {
  const auto* state = state_argument<Sketch>(fcinfo);
  if (unlikely(state == nullptr || state->kind() <= Kind::kEmpty ||
               !repeats_format1_arguments(fcinfo, 2, state->params()))) {
    return add_with_new_parameters(fcinfo);
  }
  return add_row(fcinfo, Accumulator::of_hashes(state->params()));
}
HLL_ALIAS(hll_add_trans1, hll_add_trans0)
HLL_ALIAS(hll_add_trans2, hll_add_trans0)
HLL_ALIAS(hll_add_trans3, hll_add_trans0)
HLL_ALIAS(hll_add_trans4, hll_add_trans0)

// The same in the moving mode.
HLL_FUNCTION(hll_window_push_hash) {
  return push_row(fcinfo, Accumulator::of_hashes(format1_arguments(fcinfo, 2)));
}

// The state's estimate.
HLL_FUNCTION(hll_card_unpacked) {
  return return_estimate(fcinfo, [](double count) { return Float8GetDatum(count); });
}

// The state's estimate, rounded down.
HLL_FUNCTION(hll_floor_card_unpacked) {
  return return_estimate(fcinfo, [](double count) { return count_datum(std::floor(count)); });
}

// The state's estimate, rounded up.
HLL_FUNCTION(hll_ceil_card_unpacked) {
  return return_estimate(fcinfo, [](double count) { return count_datum(std::ceil(count)); });
}

}  // namespace hll::pg
