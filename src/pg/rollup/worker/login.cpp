#include <cstdlib>
#include <utility>

#include "pg/rollup/worker/login.h"
#include "pg/support/scratch.h"

extern "C" {
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "catalog/pg_db_role_setting.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "storage/lock.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {
namespace {

LOCKTAG database_tag(Oid database) {
  LOCKTAG tag;
  SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, database, 0);
  return tag;
}

// Whoever drops, renames or copies a database locks it first, and then fails if anyone stays
// connected. So the worker has that lock from before it connects until after it has disconnected:
// exit callbacks run in the reverse of the order in which they were registered.
bool try_locking_database(Oid database) {
  const LOCKTAG tag = database_tag(database);
  if (LockAcquire(&tag, RowExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL) return false;
  on_shmem_exit([](int /*status*/, Datum /*unused*/) { LockReleaseSession(DEFAULT_LOCKMETHOD); },
                0);
  return true;
}

// For an owner who cannot log in, as SET SESSION AUTHORIZATION would, but with its settings too.
void become(Oid role) {
  in_context(CurrentMemoryContext, [=] {
    StartTransactionCommand();
    SetConfigOption("session_authorization", GetUserNameFromId(role, false), PGC_BACKEND,
                    PGC_S_OVERRIDE);
    Relation settings = table_open(DbRoleSettingRelationId, AccessShareLock);
    Snapshot snapshot = RegisterSnapshot(GetTransactionSnapshot());
    ApplySetting(snapshot, MyDatabaseId, role, settings, PGC_S_DATABASE_USER);
    ApplySetting(snapshot, InvalidOid, role, settings, PGC_S_USER);
    UnregisterSnapshot(snapshot);
    table_close(settings, AccessShareLock);
    CommitTransactionCommand();
  });
}

void override_settings() {
  for (const auto& [name, value] : {
           // It gives up long before anyone who waits for it could be taken for deadlocked.
           std::pair{"lock_timeout", "20ms"},
           {"default_transaction_isolation", "read committed"},
           // A refresh changes no result.
           {"default_transaction_read_only", "off"},
           {"role", "none"},
           {"max_parallel_workers_per_gather", "0"},
           // Losing the last refresh in a crash loses nothing.
           {"synchronous_commit", "off"},
           {"hll.auto_refresh", "off"},
       }) {
    SetConfigOption(name, value, PGC_USERSET, PGC_S_OVERRIDE);
  }
  // Before PostgreSQL 16, postgres_fdw cannot be cancelled while it connects.
  setenv("PGCONNECT_TIMEOUT", "10", 0);
}

}  // namespace

bool log_in(const WorkerLogin& login) {
  if (!try_locking_database(login.database)) return false;
  BackgroundWorkerInitializeConnectionByOid(login.database,
                                            login.role_may_log_in ? login.role : InvalidOid, 0);
  if (!login.role_may_log_in) become(login.role);
  override_settings();
  return true;
}

// An error outside a subtransaction releases the lock.
bool is_database_wanted() {
  const LOCKTAG tag = database_tag(MyDatabaseId);
  if (LockAcquire(&tag, RowExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL) return true;
  return LockHasWaiters(&tag, RowExclusiveLock, true);
}

}  // namespace hll::pg
