#include <algorithm>
#include <climits>
#include <csignal>

#include "pg/rollup/catalog/refresh_queue.h"
#include "pg/rollup/worker/giving_way.h"
#include "pg/support/scratch.h"

extern "C" {
#include "storage/lock.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

TimeoutId cancelling_timer() {
  static const TimeoutId kTimer = RegisterTimeout(USER_TIMEOUT, [] { kill(MyProcPid, SIGINT); });
  return kTimer;
}

TimeoutId terminating_timer() {
  static const TimeoutId kTimer = RegisterTimeout(USER_TIMEOUT, [] { kill(MyProcPid, SIGTERM); });
  return kTimer;
}

bool blocks(const LockInstanceData& holder, const LockInstanceData& waiter) {
  if (waiter.pid == holder.pid ||
      memcmp(&waiter.locktag, &holder.locktag, sizeof holder.locktag) != 0) {
    return false;
  }
  return (GetLockTagsMethodTable(&holder.locktag)->conflictTab[waiter.waitLockMode] &
          holder.holdMask) != 0;
}

// This reads what pg_locks shows.
bool blocks_anyone(int pid) {
  const LockData* data = GetLockStatusData();
  const LockInstanceData* const first = data->locks;
  const LockInstanceData* const end = first + data->nelements;
  return std::any_of(first, end, [=](const LockInstanceData& waiter) {
    return waiter.waitLockMode != NoLock &&
           std::any_of(first, end, [&](const LockInstanceData& holder) {
             return holder.pid == pid && blocks(holder, waiter);
           });
  });
}

}  // namespace

void start_time_limit(int64 milliseconds, bool is_enforced) {
  constexpr int kGraceMilliseconds = 400;
  const int limit = static_cast<int>(std::min<int64>(milliseconds, INT_MAX - kGraceMilliseconds));
  enable_timeout_after(cancelling_timer(), limit);
  if (is_enforced) enable_timeout_after(terminating_timer(), limit + kGraceMilliseconds);
}

bool stop_time_limit() {
  disable_timeout(cancelling_timer(), true);
  disable_timeout(terminating_timer(), true);
  QueryCancelPending = 0;
  return get_timeout_indicator(cancelling_timer(), true);
}

bool has_enforced_time_limit() { return get_timeout_indicator(terminating_timer(), false); }

void watch_long_worker() {
  constexpr int kMillisecondsBetweenLooks = 150;
  static TimestampTz last_look = 0;
  const int pid = pid_of_long_worker();
  const TimestampTz now = GetCurrentTimestamp();
  if (pid == 0 || !TimestampDifferenceExceeds(last_look, now, kMillisecondsBetweenLooks)) return;
  last_look = now;
  with_scratch_memory([=] {
    if (blocks_anyone(pid)) tell_long_worker_to_give_way(pid);
  });
}

}  // namespace hll::pg
