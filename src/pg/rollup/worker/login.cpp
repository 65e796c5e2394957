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
#include "storage/proc.h"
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

// A worker that names no role connects as the superuser who made the cluster, and gets that role's
// settings. So it goes back to the server's, and then takes those that the owner would have got.
void connect_without_login(Oid database, Oid role) {
  const Size size = EstimateGUCStateSpace();
  char* server_settings = static_cast<char*>(palloc(size));
  SerializeGUCState(size, server_settings);
  BackgroundWorkerInitializeConnectionByOid(database, InvalidOid, 0);
  in_context(CurrentMemoryContext, [=] {
    StartTransactionCommand();
    RestoreGUCState(server_settings);
    SetConfigOption("session_authorization", GetUserNameFromId(role, false), PGC_BACKEND,
                    PGC_S_OVERRIDE);
    Relation settings = table_open(DbRoleSettingRelationId, AccessShareLock);
    Snapshot snapshot = RegisterSnapshot(GetTransactionSnapshot());
    ApplySetting(snapshot, database, role, settings, PGC_S_DATABASE_USER);
    ApplySetting(snapshot, InvalidOid, role, settings, PGC_S_USER);
    ApplySetting(snapshot, database, InvalidOid, settings, PGC_S_DATABASE);
    ApplySetting(snapshot, InvalidOid, InvalidOid, settings, PGC_S_GLOBAL);
    UnregisterSnapshot(snapshot);
    table_close(settings, AccessShareLock);
    CommitTransactionCommand();
  });
}

// transaction_timeout would end the process, and so leave no note of the failure. The worker's
// statement_timeout covers a whole transaction, and can take its place.
void soften_transaction_timeout() {
#if PG_VERSION_NUM >= 170000
  if (TransactionTimeout > 0 && (StatementTimeout == 0 || TransactionTimeout < StatementTimeout)) {
    SetConfigOption("statement_timeout", psprintf("%d", TransactionTimeout), PGC_USERSET,
                    PGC_S_OVERRIDE);
  }
  SetConfigOption("transaction_timeout", "0", PGC_USERSET, PGC_S_OVERRIDE);
#endif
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
  soften_transaction_timeout();
  // Before PostgreSQL 16, postgres_fdw cannot be cancelled while it connects.
  setenv("PGCONNECT_TIMEOUT", "10", 0);
}

}  // namespace

bool log_in(const WorkerLogin& login) {
  if (!try_locking_database(login.database)) return false;
  if (login.role_may_log_in) {
    BackgroundWorkerInitializeConnectionByOid(login.database, login.role, 0);
  } else {
    connect_without_login(login.database, login.role);
  }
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
