#pragma once

#include "core/base/bytes.h"

#include "pg/support/pg.h"

namespace hll::pg {

// Format 2's hash of a numeric. It keeps no memory, unless the value is TOASTed.
uint64_t hash_numeric_value(Datum value);

// The same, given what follows the varlena header.
uint64_t hash_numeric_bytes(Bytes stored);

}  // namespace hll::pg
