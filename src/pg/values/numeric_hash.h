#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

// Format 2's hash of a numeric. It keeps no memory, unless the value is TOASTed.
uint64_t hash_numeric_value(Datum value);

}  // namespace hll::pg
