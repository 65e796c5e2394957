// Writers hold a statement's changes in memory for a while. A survey must know of those that it
// cannot find in the pending table.
#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

// Those of one roll-up in one subtransaction.
struct HeldChanges {
  Oid description;
  SubTransactionId subtransaction;
  HeldChanges* next;
};

// The newest first, so those of the current subtransaction lead.
inline HeldChanges* held_changes = nullptr;

// After a flush, these are an outer subtransaction's, which cannot be written from here.
inline bool has_unflushed_changes(Oid description) {
  for (const HeldChanges* held = held_changes; held != nullptr; held = held->next) {
    if (held->description == description) return true;
  }
  return false;
}

}  // namespace hll::pg
