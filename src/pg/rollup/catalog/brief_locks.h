// Upkeep that changes a table's definition must not hold up the table's users.
#pragma once

#include "pg/support/guarded.h"

extern "C" {
#include "commands/trigger.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {

// False if the table is in use, or gone. Only the worker may wait, and its lock_timeout is short.
inline bool try_locking(Oid table, LOCKMODE mode, bool may_wait) {
  if (AfterTriggerPendingOnRel(table)) return false;
  const bool has_lock = ConditionalLockRelationOid(table, mode) ||
                        (may_wait && error_of([=] { LockRelationOid(table, mode); }) == nullptr);
  return has_lock && get_rel_name(table) != nullptr;
}

}  // namespace hll::pg
