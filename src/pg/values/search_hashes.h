// Format 2's hashes of the text search types.
#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

uint64_t hash_tsvector(Datum value);
uint64_t hash_tsquery(Datum value);

}  // namespace hll::pg
