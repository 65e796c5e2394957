// Upkeep that changes a table's definition must not hold up the table's users.
#pragma once

#include "pg/support/guarded.h"

extern "C" {
#include "storage/lockdefs.h"
}

namespace hll::pg {

// Returns what `lock` does, or false if that reaches lock_timeout.
template <typename Lock>
bool is_granted(Lock lock) {
  bool has_lock = false;
  const ErrorData* error = error_of([&] { has_lock = lock(); });
  if (error != nullptr && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE) {
    ReThrowError(const_cast<ErrorData*>(error));
  }
  return has_lock;
}

// False if the table is in use, or gone. Only the worker may wait, and its lock_timeout is short.
bool try_locking(Oid table, LOCKMODE mode, bool may_wait);

// Whoever waits in a lock's queue holds up all who come later. So this first waits outside the
// queue for the transactions that are in its way now, as long as lock_timeout allows. It then
// queues behind their successors for at most that many milliseconds, and returns whether it has the
// lock.
bool lock_after_holders(Oid relation, LOCKMODE mode, int patience);

}  // namespace hll::pg
