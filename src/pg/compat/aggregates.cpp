// hll_add_agg's transitions, and the final functions on which users build aggregates of their own.
#include <cmath>

#include "pg/compat/aggregates.h"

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

Accumulator hash_accumulator(FunctionCallInfo fcinfo) {
  return Accumulator::of_hashes(format1_arguments(fcinfo, 2));
}

// Out of line, so that the usual row does not pay for checking parameters.
pg_noinline Datum add_with_new_parameters(FunctionCallInfo fcinfo) {
  return add_unusual_row(fcinfo, hash_accumulator(fcinfo));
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

AccumulatorMaker maker_of_hash_transition(PGFunction transition) {
  for (const PGFunction known :
       {hll_add_trans0, hll_add_trans1, hll_add_trans2, hll_add_trans3, hll_add_trans4}) {
    if (transition == known) return hash_accumulator;
  }
  return nullptr;
}

// Adds a hash in the moving mode, with the arguments of hll_add_trans0.
HLL_FUNCTION(hll_window_push_hash) { return push_row(fcinfo, hash_accumulator(fcinfo)); }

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
