// The worker that readers and writers start. It refreshes each roll-up of its database that needs
// it, in a transaction of its own, and exits once none has for a moment.
//
// It connects without a role, since an owner may be unable to log in. All SQL and all of the users'
// code then runs as the roll-up's owner.
#include <csignal>
#include <utility>

#include "pg/rollup/catalog/auto_refresh.h"
#include "pg/rollup/query/stamps.h"
#include "pg/rollup/refresh/refresh.h"
#include "pg/rollup/refresh/schedule.h"
#include "pg/support/catalog_scan.h"
#include "pg/support/guarded.h"

extern "C" {
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "commands/vacuum.h"
#include "parser/parser.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "storage/bufmgr.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "tcop/tcopprot.h"
#include "utils/portal.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

PGDLLEXPORT void hll_refresh_worker(Datum database);
}

namespace hll::pg {
namespace {

constexpr int64 kShortestPause = 10 * 1000;  // In microseconds, like the next.
// Under a steady load, staying that long is cheaper than starting again.
constexpr int64 kLongestIdleTime = 300 * 1000;
// It also stays for a refresh that is due that soon, since nobody may ask again.
constexpr int64 kLongestWait = 10 * USECS_PER_SEC;

const LOCK* database_lock = nullptr;
TimeoutId watch;

// In a signal handler, so it reads the lock without the lock manager's protection.
void leave_if_database_is_wanted() {
  constexpr int kMilliseconds = 250;
  if (proc_exit_inprogress) return;
  if (database_lock->waitMask != 0) kill(MyProcPid, SIGTERM);
  enable_timeout_after(watch, kMilliseconds);
}

void release_locks(int /*status*/, Datum /*unused*/) {
  LockReleaseSession(DEFAULT_LOCKMETHOD);
  LockReleaseSession(USER_LOCKMETHOD);
}

// Whoever drops, renames or copies a database locks it first, and then fails if anyone stays
// connected. So the worker has that lock from before it connects, and leaves when another wants it.
bool claim_database(Oid database) {
  before_shmem_exit(release_locks, 0);
  LOCKTAG tag;
  SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, database, 0);
  LOCALLOCK* held = nullptr;
  if (!become_only_worker(database) || !try_session_lock(tag, RowExclusiveLock, &held)) {
    return false;
  }
  database_lock = held->lock;
  watch = RegisterTimeout(USER_TIMEOUT, leave_if_database_is_wanted);
  leave_if_database_is_wanted();
  return true;
}

void begin_transaction() {
  SetCurrentStatementStartTimestamp();
  StartTransactionCommand();
  if (XactReadOnly) proc_exit(0);
  PushActiveSnapshot(GetTransactionSnapshot());
}

template <typename Step>
void in_transaction(Step step) {
  in_context(CurrentMemoryContext, [&] {
    begin_transaction();
    step();
    PopActiveSnapshot();
    CommitTransactionCommand();
  });
}

void note_failure(const Rollup& rollup, const ErrorData& error) {
  constexpr int64 kFirstPause = 2 * USECS_PER_SEC;
  constexpr int64 kMostDoublings = 11;
  const int64 earlier = RollupState::read(rollup).failures.count;
  note_failures(rollup, {earlier + 1,
                         GetCurrentTimestamp() + (kFirstPause << std::min(earlier, kMostDoublings)),
                         error.message});
  ereport(LOG, errmsg("could not refresh roll-up \"%s\": %s", rollup.name, error.message),
          error.hint == nullptr ? 0 : errhint("%s", error.hint));
}

constexpr BlockNumber kSmallTable = 128;

BlockNumber pages_of(Oid id) {
  Relation table = table_open(id, AccessShareLock);
  const BlockNumber pages = RelationGetNumberOfBlocks(table);
  table_close(table, NoLock);
  return pages;
}

// Truncating makes writers wait a moment, so that is left for a table that has grown.
const char* vacuum_sql(Oid table) {
  return psprintf("VACUUM (SKIP_LOCKED, TRUNCATE %s) %s",
                  pages_of(table) > kSmallTable ? "on" : "off", sql_name(table));
}

class Worker {
 public:
  void run() {
    for (TimestampTz last_work = GetCurrentTimestamp();;) {
      const TimestampTz start = GetCurrentTimestamp();
      next_need_ = DT_NOEND;
      has_worked_ = false;
      with_scratch_memory([&] { visit_all(); });
      pgstat_report_stat(false);
      const TimestampTz now = GetCurrentTimestamp();
      if (has_worked_) last_work = now;
      const bool is_idle = now - last_work > kLongestIdleTime;
      if (is_idle && next_need_ > now + kLongestWait) return;
      pgstat_report_activity(STATE_IDLE, nullptr);
      const int64 pause =
          std::clamp(is_idle ? next_need_ - now : now - start, kShortestPause, kLongestIdleTime);
      WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, pause / 1000,
                PG_WAIT_EXTENSION);
      ResetLatch(MyLatch);
    }
  }

 private:
  void visit_all() {
    MemoryContext round = CurrentMemoryContext;
    List* views = NIL;
    in_transaction([&] { in_context(round, [&] { views = all_rollup_views(); }); });
    foreach_oid (view, views) {
      List* vacuums = NIL;
      in_transaction([&] {
        const Rollup* rollup = nullptr;
        const ErrorData* error = error_of([&] { rollup = lock_if_free(view); });
        if (error == nullptr && rollup != nullptr && refresh_if_due(*rollup)) {
          in_context(round, [&] { vacuums = vacuums_after_refresh(*rollup); });
        }
      });
      // Its reads go through the dead rows too, and autovacuum comes only once a minute.
      foreach_ptr (char, statement, vacuums) vacuum(statement);
    }
  }

  // Null if it is in use or has a fault.
  static const Rollup* lock_if_free(Oid view) {
    if (!ConditionalLockRelationOid(view, AccessShareLock)) return nullptr;
    const Oid description = description_of_view(view);
    if (!OidIsValid(description) ||
        !ConditionalLockRelationOid(description, ShareUpdateExclusiveLock)) {
      return nullptr;
    }
    const Rollup* rollup = Rollup::try_open(description);
    return rollup == nullptr || rollup->fault != nullptr ? nullptr : rollup;
  }

  bool refresh_if_due(const Rollup& rollup) {
    bool is_due = false;
    const ErrorData* error = error_of([&] {
      TimestampTz due = 0;
      PushActiveSnapshot(GetTransactionSnapshot());
      if (RollupState::read(rollup).failures.retry_at > GetCurrentTimestamp()) due = DT_NOEND;
      if (due == 0) with_upkeep(rollup, [&] { due = when_to_refresh(rollup, Survey(rollup)); });
      PopActiveSnapshot();
      is_due = due <= GetCurrentTimestamp();
      if (!is_due) {
        next_need_ = std::min(next_need_, due);
        return;
      }
      pgstat_report_activity(STATE_RUNNING,
                             psprintf("refreshing roll-up %s", sql_name(rollup.view)));
      refresh_unattended(rollup.description.id);
    });
    if (error != nullptr && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE) {
      note_failure(rollup, *error);
    }
    has_worked_ |= is_due && error == nullptr;
    return is_due && error == nullptr;
  }

  // A VACUUM makes every connection plan its reads again, so each table waits until it has enough
  // dead rows: the pending one once it has grown, and the stored one longer the larger it is.
  List* vacuums_after_refresh(const Rollup& rollup) {
    constexpr BlockNumber kPagesPerRefresh = 32;
    constexpr uint64 kShortestInterval = 8;
    const Description& parts = rollup.description;
    const uint64 draw = Stamp().add(MyStartTimestamp).add(++refreshes_).value() / 2;
    const uint64 interval =
        kShortestInterval * (1 + pages_of(parts.stored) / kPagesPerRefresh / kShortestInterval);
    List* statements = NIL;
    const auto add = [&](Oid table) {
      statements = lappend(statements, pstrdup(vacuum_sql(table)));
    };
    if (draw % kShortestInterval == 0 || pages_of(parts.pending) > kSmallTable) add(parts.pending);
    if (draw % interval != 0) return statements;
    add(parts.stored);
    add(parts.state);
    return statements;
  }

  // VACUUM ends its transaction, and so keeps its own memory under the portal's.
  static void vacuum(const char* statement) {
    PortalContext = CurrentMemoryContext;
    Node* command = linitial_node(RawStmt, raw_parser(statement, RAW_PARSE_DEFAULT))->stmt;
    in_context(CurrentMemoryContext, [&] {
      begin_transaction();
      ExecVacuum(make_parsestate(nullptr), castNode(VacuumStmt, command), true);
      CommitTransactionCommand();
    });
    PortalContext = nullptr;
  }

  TimestampTz next_need_ = DT_NOEND;
  bool has_worked_ = false;
  uint64 refreshes_ = 0;
};

// The database's owner may then end it, as DROP DATABASE ... FORCE does.
void belong_to_database_owner() {
  HeapTuple entry = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));
  if (entry == nullptr) elog(ERROR, "cache lookup failed for database %u", MyDatabaseId);
  MyProc->roleId = form_of<FormData_pg_database>(entry).datdba;
  ReleaseSysCache(entry);
}

}  // namespace
}  // namespace hll::pg

void hll_refresh_worker(Datum database) {
  pqsignal(SIGTERM, die);
  BackgroundWorkerUnblockSignals();
  if (!hll::pg::claim_database(DatumGetObjectId(database))) return;
  BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(database), InvalidOid, 0);
  // It gives way long before anyone who waits for it could be taken for deadlocked. And losing the
  // last refresh in a crash loses nothing.
  for (const auto& [name, value] : {std::pair{"lock_timeout", "20ms"},
                                    {"default_transaction_isolation", "read committed"},
                                    {"synchronous_commit", "off"},
                                    {"hll.auto_refresh", "off"}}) {
    SetConfigOption(name, value, PGC_USERSET, PGC_S_OVERRIDE);
  }
  hll::pg::in_transaction(hll::pg::belong_to_database_owner);
  hll::pg::Worker().run();
}
