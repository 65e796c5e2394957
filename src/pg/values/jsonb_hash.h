#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

// Format 2's hash of a jsonb.
uint64_t hash_jsonb(Datum value);

}  // namespace hll::pg
