#include "pg/rollup/catalog/auto_refresh.h"
#include "pg/rollup/query/stamps.h"

extern "C" {
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "postmaster/bgworker.h"
#include "utils/guc.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

bool auto_refresh = true;
bool is_asked = false;
bool starts_at_commit = false;
TimestampTz last_start = 0;

// An advisory lock that SQL cannot name. Unlike other locks, it outlasts a failed transaction.
LOCKTAG worker_tag(Oid database) {
  constexpr uint16 kOwnKind = 0x686C;
  LOCKTAG tag;
  SET_LOCKTAG_ADVISORY(tag, database, 0, 0, kOwnKind);
  return tag;
}

// A restore must not be refreshed halfway: the rows yet to come would count as history.
bool should_start_worker() {
  // A worker that has just been started may not have its lock yet.
  constexpr int kStartingMilliseconds = 50;
  if (!auto_refresh || !IsUnderPostmaster || IsBinaryUpgrade || RecoveryInProgress() ||
      is_restoring_dump() ||
      !TimestampDifferenceExceeds(last_start, GetCurrentTimestamp(), kStartingMilliseconds)) {
    return false;
  }
  const LOCKTAG tag = worker_tag(MyDatabaseId);
  return try_session_lock(tag, ShareLock) && LockRelease(&tag, ShareLock, true);
}

// With no free slot, the next reader or writer asks again.
void start_worker() {
  BackgroundWorker worker{};
  strlcpy(worker.bgw_name, "hll refresh", sizeof worker.bgw_name);
  strlcpy(worker.bgw_type, "hll refresh", sizeof worker.bgw_type);
  strlcpy(worker.bgw_library_name, "hll", sizeof worker.bgw_library_name);
  strlcpy(worker.bgw_function_name, "hll_refresh_worker", sizeof worker.bgw_function_name);
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
  worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
  worker.bgw_restart_time = BGW_NEVER_RESTART;
  worker.bgw_main_arg = ObjectIdGetDatum(MyDatabaseId);
  RegisterDynamicBackgroundWorker(&worker, nullptr);
  last_start = GetCurrentTimestamp();
}

}  // namespace

void ask_for_refresh() {
  if (TransactionIdIsValid(GetTopTransactionIdIfAny())) {
    is_asked = true;
  } else if (should_start_worker()) {
    start_worker();
  }
}

// Ask for a refresh by chance, not by a counter, which would restart with each connection.
void note_pending_row() {
  static uint64 rows = 0;
  const uint64 draw = Stamp().add(MyStartTimestamp).add(++rows).value();
  if ((draw >> 1U) % kEnoughPendingRows == 0) is_asked = true;
}

bool is_asking_needless() { return !auto_refresh || is_asked; }

void ask_for_refresh_at_commit() { is_asked = true; }

void prepare_asked_refresh() { starts_at_commit = is_asked && should_start_worker(); }

void finish_asked_refresh(bool has_committed) {
  if (starts_at_commit && has_committed) start_worker();
  is_asked = starts_at_commit = false;
}

bool try_session_lock(const LOCKTAG& tag, LOCKMODE mode, LOCALLOCK** held) {
#if PG_VERSION_NUM >= 180000
  return LockAcquireExtended(&tag, mode, true, true, false, held, false) != LOCKACQUIRE_NOT_AVAIL;
#else
  return LockAcquireExtended(&tag, mode, true, true, false, held) != LOCKACQUIRE_NOT_AVAIL;
#endif
}

// If a connection is just looking for a worker, this fails, and that connection starts another.
bool become_only_worker(Oid database) {
  return try_session_lock(worker_tag(database), ExclusiveLock);
}

bool is_restoring_dump() { return !check_function_bodies && namespace_search_path[0] == '\0'; }

void init_auto_refresh() {
  DefineCustomBoolVariable(
      "hll.auto_refresh", "Lets readers and writers of a roll-up start a worker that refreshes it.",
      nullptr, &auto_refresh, true, PGC_USERSET, 0, nullptr, nullptr, nullptr);
}

}  // namespace hll::pg
