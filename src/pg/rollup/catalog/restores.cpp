#include "pg/rollup/catalog/restores.h"

extern "C" {
#include "storage/lock.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {
namespace {

// An advisory lock that SQL cannot name. Unlike other locks, it outlasts a failed transaction.
LOCKTAG restore_tag(Oid description) {
  constexpr uint16 kOwnKind = 0x686C;
  LOCKTAG tag;
  SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, description, 0, kOwnKind);
  return tag;
}

}  // namespace

void note_restoring_connection(Oid description) {
  const LOCKTAG tag = restore_tag(description);
  LockAcquire(&tag, ShareLock, true, false);
}

Snapshot take_snapshot_beside_restores(Oid description, bool* is_being_restored) {
  const LOCKTAG tag = restore_tag(description);
  *is_being_restored = LockAcquire(&tag, ExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL;
  Snapshot snapshot = GetTransactionSnapshot();
  if (!*is_being_restored) LockRelease(&tag, ExclusiveLock, false);
  return snapshot;
}

}  // namespace hll::pg
