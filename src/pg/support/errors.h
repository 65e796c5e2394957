// The core's faults as PostgreSQL errors.
#pragma once

#include "core/base/status.h"
#include "core/sketch/params.h"

#include "pg/support/pg.h"

namespace hll::pg {

// Where damaged bytes came from, which decides the SQLSTATE and the hint.
enum class Source : uint8_t { kStored, kText, kBinary };

// For ereport: what is wrong with damaged bytes.
int errdetail_damage(Status status);

// Returns only if `soft_context` has taken the error. A `hint` replaces the usual one.
void report(Status status, Source source, Node* soft_context, const char* hint = nullptr);

// `arguments` is the call's two arguments written as a row, or null.
[[noreturn]] void reject_varying_log2m(Status status, const char* arguments);

[[noreturn]] void report_error(Status status, Source source = Source::kStored);

inline void check(Status status, Source source = Source::kStored) {
  if (unlikely(!status.ok())) report_error(status, source);
}

}  // namespace hll::pg
