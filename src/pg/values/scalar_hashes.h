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

}  // namespace hll::pg
