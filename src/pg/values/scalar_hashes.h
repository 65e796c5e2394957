// Format 2's hash for each type that has no parts of other types. Frozen: see docs/format.md.
#pragma once

#include "core/base/bytes.h"

#include "pg/support/pg.h"

namespace hll::pg {

using ScalarHash = uint64_t (*)(Datum value);

// Null where equal values cannot be promised equal hashes. `type` must not be a domain.
ScalarHash scalar_hash_for(Oid type);

// Text of the server's encoding in UTF-8. SQL_ASCII's bytes are taken as they are.
Bytes as_utf8(Bytes text);

// Of text in the server's encoding.
uint64_t hash_characters(Bytes text);

}  // namespace hll::pg
