// A stamp is a hash that changes whenever something may have happened behind a roll-up's back.
#pragma once

#include "core/hash/value_hash.h"

#include "pg/rollup/query/definition.h"

extern "C" {
#include "access/htup.h"
}

namespace hll::pg {

class Stamp {
 public:
  Stamp& add(uint64 part) {
    chain_.add(part);
    return *this;
  }
  Stamp& add_text(const char* text) {
    return add(hash_bytes(ValueClass::kBytes, text, strlen(text)));
  }

  // Never 0, which stands for no stamp.
  int64 value() const { return static_cast<int64>(chain_.hash() | 1U); }

 private:
  HashChain chain_{ValueClass::kRow};
};

// A catalog row that is changed gets a new place and a new xmin, even if it is changed back.
uint64 version_of(HeapTuple tuple);

// Adds all that decides what the query makes of a row: its expressions, the bodies of the users'
// functions that it names, and the labels and attributes of its types.
void add_meaning_of(const Definition& definition, Stamp* stamp);

}  // namespace hll::pg
