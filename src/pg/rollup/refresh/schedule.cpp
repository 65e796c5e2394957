#include "pg/rollup/refresh/schedule.h"
#include "pg/rollup/catalog/auto_refresh.h"
#include "pg/rollup/catalog/protection.h"
#include "pg/rollup/refresh/expiry.h"
#include "pg/rollup/refresh/mending.h"

extern "C" {
#include "access/table.h"
#include "access/xact.h"
#include "storage/procarray.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

constexpr int64 kPollInterval = USECS_PER_MINUTE;
// Folded rows are stored once there has been no refresh for so long.
constexpr int64 kQuietTime = USECS_PER_MINUTE;

bool is_long_ago(TimestampTz time) { return time + kQuietTime < GetCurrentTimestamp(); }

// Each folding writes the folded rows again, so the more there are, the more new rows it waits for.
bool has_enough_pending_rows(const Survey& survey) {
  constexpr int64 kRowsPerFoldedRow = 16;
  constexpr int64 kMostNewRows = 2000;
  const int64 enough =
      std::clamp(kRowsPerFoldedRow * survey.folded_rows, kEnoughPendingRows, kMostNewRows);
  return survey.pending_rows - survey.folded_rows >= enough ||
         (survey.folded_rows > 0 && is_long_ago(survey.state.refreshed_at));
}

}  // namespace

TimestampTz when_to_refresh(const Rollup& rollup, const Survey& survey) {
  // A restore makes the triggers last.
  const bool is_half_restored = !survey.state.is_own && survey.has_disabled_triggers();
  if (rollup.why_detached() != nullptr || is_half_restored) return DT_NOEND;
  const bool is_needed = has_enough_pending_rows(survey) || survey.refresh_would_help() ||
                         has_outdated_protection(rollup) || may_mend_beacons(rollup, survey) ||
                         advanced_horizon(rollup, survey.state.horizon) != nullptr;
  if ((!is_needed && !survey.is_polled) || rollup.is_subscribed()) return DT_NOEND;
  return std::max({is_needed ? 0 : survey.state.refreshed_at + kPollInterval,
                   survey.state.pace.rest_until, survey.state.failures.retry_at});
}

bool ask_for_refresh_if_due(const Rollup& rollup, const Survey& survey) {
  const bool is_due = when_to_refresh(rollup, survey) <= GetCurrentTimestamp();
  if (is_due) ask_for_refresh(rollup.description);
  return is_due;
}

bool has_gone_quiet(const Survey& survey) {
  return survey.pending_rows == survey.folded_rows && is_long_ago(survey.state.refreshed_at);
}

// While a snapshot keeps the rows that refreshes replace, the pauses grow with its age. A day then
// leaves about a hundred versions of a group. And recounts get at most a fifth of the time.
Pace pace_after_refresh(const Rollup& rollup, Pace last, TimestampTz recount_start,
                        bool is_unattended) {
  const TimestampTz now = GetCurrentTimestamp();
  Relation stored = table_open(rollup.description.stored, AccessShareLock);
  const bool is_kept =
      TransactionIdIsValid(last.kept_refresh) &&
      TransactionIdPrecedes(last.kept_refresh, ReadNextTransactionId()) &&
      !TransactionIdPrecedes(last.kept_refresh, GetOldestNonRemovableTransactionId(stored));
  table_close(stored, NoLock);
  Pace pace = is_kept ? last : Pace{GetTopTransactionId(), now, 0, 0};
  pace.recount_time = recount_start == 0 ? 0 : now - recount_start;
  pace.rest_until = now + std::max((now - pace.kept_since) / 8,
                                   is_unattended ? rest_after(pace.recount_time) : 0);
  return pace;
}

}  // namespace hll::pg
