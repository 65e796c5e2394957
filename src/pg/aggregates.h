// What all aggregates share.
#pragma once

#include "pg/pg.h"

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

}  // namespace hll::pg
