#include "pg/rollup/auto_refresh.h"
#include "pg/rollup/expiry.h"
#include "pg/rollup/protection.h"
#include "pg/rollup/stamps.h"
#include "pg/support/catalog_scan.h"

extern "C" {
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_subscription_rel.h"
#include "postmaster/bgworker.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

// Merging so many pending rows costs a read about as much as the rest of a short one.
constexpr int64 kEnoughPendingRows = 200;
constexpr int64 kPollInterval = USECS_PER_MINUTE;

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

// Then its publisher refreshes it.
bool is_subscribed(Oid table) {
  bool found = false;
  for_each_catalog_row(SubscriptionRelRelationId, SubscriptionRelSrrelidSrsubidIndexId, {table},
                       [&](HeapTuple /*subscription*/) { found = true; });
  return found;
}

}  // namespace

TimestampTz when_to_refresh(const Rollup& rollup, const Survey& survey) {
  // A restore makes the triggers last.
  const bool is_half_restored = !survey.state.is_own && survey.has_disabled_triggers();
  if (rollup.why_detached() != nullptr || is_half_restored) return DT_NOEND;
  const bool is_needed = survey.pending_rows >= kEnoughPendingRows || survey.has_passing_doubt() ||
                         has_outdated_protection(rollup) ||
                         advanced_horizon(rollup, survey.state.horizon) != nullptr;
  if ((!is_needed && !survey.is_polled) || is_subscribed(rollup.description.stored)) {
    return DT_NOEND;
  }
  return std::max({is_needed ? 0 : survey.state.refreshed_at + kPollInterval,
                   survey.state.pace.rest_until, survey.state.failures.retry_at});
}

// While a snapshot keeps the rows that refreshes replace, the pauses grow with its age. A day then
// leaves about a hundred versions of a group. And recounts get at most a fifth of the time.
Pace pace_after_refresh(const Rollup& rollup, Pace last, TimestampTz recount_start) {
  const TimestampTz now = GetCurrentTimestamp();
  Relation stored = table_open(rollup.description.stored, AccessShareLock);
  const bool is_kept =
      TransactionIdIsValid(last.kept_refresh) &&
      TransactionIdPrecedes(last.kept_refresh, ReadNextTransactionId()) &&
      !TransactionIdPrecedes(last.kept_refresh, GetOldestNonRemovableTransactionId(stored));
  table_close(stored, NoLock);
  Pace pace = is_kept ? last : Pace{GetTopTransactionId(), now, 0};
  pace.rest_until = now + std::max((now - pace.kept_since) / 8,
                                   recount_start == 0 ? 0 : 4 * (now - recount_start));
  return pace;
}

void ask_for_refresh() {
  if (TransactionIdIsValid(GetTopTransactionIdIfAny())) {
    is_asked = true;
  } else if (should_start_worker()) {
    start_worker();
  }
}

// A count in each connection would never get there if connections are short.
void note_pending_row() {
  static uint64 rows = 0;
  const uint64 draw = Stamp().add(MyStartTimestamp).add(++rows).value();
  if ((draw >> 1U) % kEnoughPendingRows == 0) is_asked = true;
}

void ask_for_refresh_unless_vouched(const Rollup& rollup, Oid leaf, int64 stamp) {
  if (!auto_refresh || is_asked || !ActiveSnapshotSet() || IsolationIsSerializable()) return;
  with_scratch_memory([&] {
    const Voucher* voucher = RollupState::read(rollup).voucher_of(leaf);
    is_asked = voucher == nullptr || voucher->stamp != stamp || has_outdated_protection(rollup);
  });
}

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
