#include "pg/rollup/commands/objects/locks.h"
#include "pg/rollup/catalog/brief_locks.h"
#include "pg/support/guarded.h"

extern "C" {
#include "catalog/pg_inherits.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
}

namespace hll::pg {
namespace {

struct WantedLock {
  Oid relation;
  LOCKMODE mode;
};

List* with_lock(List* locks, Oid relation, LOCKMODE mode) {
  return OidIsValid(relation) ? lappend(locks, create<WantedLock>(WantedLock{relation, mode}))
                              : locks;
}

List* with_partitions(List* locks, Oid table, LOCKMODE mode) {
  if (!OidIsValid(table)) return locks;
  foreach_oid (each, find_all_inheritors(table, NoLock, nullptr))
    locks = with_lock(locks, each, mode);
  return locks;
}

// If one takes long, all are given back, and the next round starts by waiting for that one.
void lock_all(const List* locks) {
  const char* patience = psprintf("%d", std::max(DeadlockTimeout / 10, 1));
  for (const auto* awaited = static_cast<const WantedLock*>(linitial(locks));;) {
    bool has_first = false;
    const ErrorData* error = error_of([&] {
      LockRelationOid(awaited->relation, awaited->mode);
      has_first = true;
      with_own_settings([&] {
        set_for_now("lock_timeout", patience);
        foreach_ptr (WantedLock, lock, locks) {
          awaited = lock;
          LockRelationOid(lock->relation, lock->mode);
        }
      });
    });
    if (error == nullptr) return;
    if (!has_first || error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE) {
      ReThrowError(const_cast<ErrorData*>(error));
    }
  }
}

}  // namespace

// A partition may have been attached while this waited.
void lock_out_writers(Oid source) {
  lock_all(with_partitions(NIL, source, ShareRowExclusiveLock));
  find_all_inheritors(source, ShareRowExclusiveLock, nullptr);
}

void lock_out_all_users(const Rollup& rollup, Oid next_source) {
  const Description& parts = rollup.description;
  List* locks = with_lock(NIL, rollup.view, AccessExclusiveLock);
  if (rollup.source != next_source) {
    locks = with_partitions(locks, rollup.source, AccessExclusiveLock);
  }
  locks = with_partitions(locks, next_source, ShareRowExclusiveLock);
  for (const Oid part : {parts.id, rollup.query, parts.stored, parts.pending, parts.state}) {
    locks = with_lock(locks, part, AccessExclusiveLock);
  }
  lock_all(locks);
  if (OidIsValid(next_source)) find_all_inheritors(next_source, ShareRowExclusiveLock, nullptr);
}

// Where transactions always overlap, it must come to queue for as long as one of them lasts.
void lock_description_politely(Oid description) {
  constexpr int kFirstPatience = 20;
  for (int patience = kFirstPatience;
       !lock_after_holders(description, AccessExclusiveLock, patience);) {
    patience = std::min(patience, INT_MAX / 2) * 2;
  }
}

}  // namespace hll::pg
