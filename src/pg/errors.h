// The core's faults as PostgreSQL errors.
#pragma once

#include "core/params.h"
#include "core/status.h"

#include "pg/pg.h"

namespace hll::pg {

// Where damaged bytes came from, which decides the SQLSTATE and the hint.
enum class Source : uint8_t { kStored, kText, kBinary, kRedis };

// Returns only if `soft_context` has taken the error.
void report(Status status, Source source, Node* soft_context);

[[noreturn]] void raise_error(Status status, Source source = Source::kStored);

inline void check(Status status, Source source = Source::kStored) {
  if (unlikely(!status.ok())) raise_error(status, source);
}

const char* hash_name(Hash hash);

}  // namespace hll::pg
