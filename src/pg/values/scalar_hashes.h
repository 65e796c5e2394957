// Format 2's hash for each type that has no parts of other types. Frozen: see docs/format.md.
#pragma once

#include "core/base/bytes.h"

#include "pg/support/pg.h"

namespace hll::pg {

// A type's hash, for one value and for a run of them.
struct ScalarHash {
  uint64_t (*one)(Datum value);
  void (*many)(const Datum* values, size_t count, uint64_t* hashes);

  template <uint64_t (*kHash)(Datum)>
  static constexpr ScalarHash of() {
    return {kHash, [](const Datum* values, size_t count, uint64_t* hashes) {
#pragma GCC unroll 2
              for (size_t i = 0; i < count; ++i) hashes[i] = kHash(values[i]);
            }};
  }
};

// Its functions are null where equal values cannot be promised equal hashes. `type` must not be a
// domain.
ScalarHash scalar_hash_for(Oid type);

// Text of the server's encoding in UTF-8. SQL_ASCII's bytes are taken as they are.
Bytes as_utf8(Bytes text);

// Of text in the server's encoding.
uint64_t hash_characters(Bytes text);

}  // namespace hll::pg
