#include "pg/rollup/refresh/schedule.h"
#include "pg/rollup/catalog/auto_refresh.h"
#include "pg/rollup/catalog/protection.h"
#include "pg/rollup/refresh/expiry.h"
#include "pg/support/catalog_scan.h"

extern "C" {
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_subscription_rel.h"
#include "storage/procarray.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

constexpr int64 kPollInterval = USECS_PER_MINUTE;

// Then its publisher refreshes it.
bool is_subscribed(Oid table) {
  return has_catalog_row(SubscriptionRelRelationId, SubscriptionRelSrrelidSrsubidIndexId, {table});
}

}  // namespace

TimestampTz when_to_refresh(const Rollup& rollup, const Survey& survey) {
  // A restore makes the triggers last.
  const bool is_half_restored = !survey.state.is_own && survey.has_disabled_triggers();
  if (rollup.why_detached() != nullptr || is_half_restored) return DT_NOEND;
  const bool is_needed = survey.pending_rows >= kEnoughPendingRows || survey.refresh_would_help() ||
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

}  // namespace hll::pg
