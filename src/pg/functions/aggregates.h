// What all aggregates share.
#pragma once

#include "pg/functions/accumulator.h"
#include "pg/support/parameters.h"

namespace hll::pg {

// Null before the first row.
template <typename State>
State* state_argument(FunctionCallInfo fcinfo, int position = 0) {
  return PG_ARGISNULL(position) ? nullptr : reinterpret_cast<State*>(PG_GETARG_POINTER(position));
}

// Returns the state as it came.
inline Datum skip_row(FunctionCallInfo fcinfo) {
  fcinfo->isnull = PG_ARGISNULL(0);
  return PG_GETARG_DATUM(0);
}

// The memory of the current group. Grouping sets use several, so it must not be cached.
MemoryContext group_context(FunctionCallInfo fcinfo);

// The state in argument 0, made on first use as State(arena, arguments...).
template <typename State, typename... Arguments>
State* ensure_state(FunctionCallInfo fcinfo, Arguments... arguments) {
  if (likely(!PG_ARGISNULL(0))) return reinterpret_cast<State*>(PG_GETARG_POINTER(0));
  Arena* arena = arena_of(group_context(fcinfo));
  return new (allocate<State>(arena, 1)) State(arena, arguments...);
}

// Makes an aggregate's accumulator from a call of its transition function.
using AccumulatorMaker = Accumulator (*)(FunctionCallInfo fcinfo);

// These give null for a function that is not of their kind.
AccumulatorMaker maker_of_value_transition(PGFunction transition);
AccumulatorMaker maker_of_exchange_transition(PGFunction transition);
// For hll_union_agg(hll_from_redis(x)) and its like, given the inner function. It accumulates x.
AccumulatorMaker maker_of_importer(PGFunction function);

extern "C" PGDLLEXPORT Datum hll_of(FunctionCallInfo fcinfo);
extern "C" PGDLLEXPORT Datum hll_of_elements(FunctionCallInfo fcinfo);

inline Accumulator sketch_accumulator(FunctionCallInfo /*fcinfo*/) {
  return Accumulator::of_sketches();
}

// For a call of (state, value [, log2m]).
inline Accumulator value_accumulator(FunctionCallInfo fcinfo) {
  return Accumulator::of_values(&ValueHasher::for_argument(fcinfo, 1), format2_argument(fcinfo, 2));
}

// Takes a group's first row, and NULLs.
Datum add_unusual_row(FunctionCallInfo fcinfo, Accumulator accumulator);
[[noreturn]] void reject_row(FunctionCallInfo fcinfo, Status status);

inline void check_row(FunctionCallInfo fcinfo, Status status) {
  if (unlikely(!status.ok())) reject_row(fcinfo, status);
}

// The whole of a transition function whose argument 1 is the row.
pg_attribute_always_inline Datum add_row(FunctionCallInfo fcinfo, Accumulator accumulator) {
  if (unlikely(PG_ARGISNULL(0) || PG_ARGISNULL(1))) return add_unusual_row(fcinfo, accumulator);
  check_row(fcinfo, accumulator.add(state_argument<Sketch>(fcinfo), PG_GETARG_DATUM(1)));
  return PG_GETARG_DATUM(0);
}

// As add_row(), for a window frame whose start moves.
Datum push_row(FunctionCallInfo fcinfo, Accumulator accumulator);

double estimate_of(Sketch* state);

}  // namespace hll::pg
