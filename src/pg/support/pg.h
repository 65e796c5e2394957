// PostgreSQL's base headers. Include this after all standard and core headers, since it defines
// macros such as Min, snprintf and _.
//
// ereport and palloc leave by longjmp, so nothing in src/pg may have a destructor.
#pragma once

#include <new>

#include "core/base/host.h"

// PostgreSQL 14 and 15 leave this empty, which with hidden visibility would export nothing.
#define PGDLLEXPORT __attribute__((visibility("default")))

extern "C" {
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
}

#include "pg/support/versions.h"

// A bigint is passed by value throughout, and compared as a Datum.
static_assert(sizeof(Datum) == sizeof(int64), "hll needs a 64-bit server");

// Starts the definition of a function that SQL can call.
#define HLL_FUNCTION(name)                         \
  extern "C" {                                     \
  PGDLLEXPORT Datum name(FunctionCallInfo fcinfo); \
  PG_FUNCTION_INFO_V1(name);                       \
  }                                                \
  Datum name(FunctionCallInfo fcinfo)

// One more C name for a function, because postgresql-hll's catalog points at it.
#define HLL_ALIAS(name, function) \
  HLL_FUNCTION(name) { return function(fcinfo); }

namespace hll::pg {

inline Arena* arena_of(MemoryContext context) { return reinterpret_cast<Arena*>(context); }
inline Arena* current_arena() { return arena_of(CurrentMemoryContext); }

// Zeroed memory in the current context.
template <typename T>
T* allocate_zeroed(size_t count = 1) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T can be a pointer.
  return static_cast<T*>(palloc0(count * sizeof(T)));
}

// An object in the current context. Without arguments, plain data is left unset.
template <typename T, typename... Arguments>
T* create(Arguments&&... arguments) {
  if constexpr (sizeof...(arguments) == 0) {
    return new (palloc(sizeof(T))) T;
  } else {
    return new (palloc(sizeof(T))) T(arguments...);
  }
}

}  // namespace hll::pg
