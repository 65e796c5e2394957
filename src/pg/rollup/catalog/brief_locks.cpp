#include "pg/rollup/catalog/brief_locks.h"
#include "pg/support/roles.h"

extern "C" {
#include "commands/trigger.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {

bool try_locking(Oid table, LOCKMODE mode, bool may_wait) {
  if (AfterTriggerPendingOnRel(table)) return false;
  const bool has_lock = ConditionalLockRelationOid(table, mode) ||
                        (may_wait && error_of([=] { LockRelationOid(table, mode); }) == nullptr);
  return has_lock && get_rel_name(table) != nullptr;
}

bool lock_after_holders(Oid relation, LOCKMODE mode, int patience) {
  if (ConditionalLockRelationOid(relation, mode)) return true;
  LOCKTAG tag;
  SET_LOCKTAG_RELATION(tag, MyDatabaseId, relation);
  WaitForLockers(tag, mode, false);
  return is_granted([=] {
    with_own_settings([=] {
      set_for_now("lock_timeout", psprintf("%d", patience));
      LockRelationOid(relation, mode);
    });
    return true;
  });
}

}  // namespace hll::pg
