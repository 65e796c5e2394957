// The background workers that refresh roll-ups. As with autovacuum, nobody should wait for them.
//
// The server has one *quick* worker, for as long as there are requests. A process can connect only
// once, so it serves one owner in one database for a turn, and then starts a successor for the
// request that has waited longest. Its steps are cut off after half a second, so it needs nobody to
// tell it that it is in the way.
//
// For a step that takes longer, it becomes the server's one *long* worker, and its successor
// watches whether anyone waits for it. A process cannot safely look at the locks in the middle of a
// query.
#include "pg/rollup/worker/giving_way.h"
#include "pg/rollup/worker/job.h"
#include "pg/rollup/worker/login.h"
#include "pg/support/scratch.h"

extern "C" {
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "tcop/tcopprot.h"
#include "utils/timestamp.h"

PGDLLEXPORT void hll_refresh_worker(Datum unused);
}

namespace hll::pg {
namespace {

// Starting takes a few milliseconds, which shorter turns would spend most of their time on.
constexpr int kTurnMilliseconds = 100;
// Under a steady load, staying that long is cheaper than starting again.
constexpr int kIdleMilliseconds = 300;
// A new process gets the settings that have changed meanwhile.
constexpr int kLifeMilliseconds = 60'000;

RefreshRequest latest_request;

// Otherwise a step that cannot be cancelled would never reach the long worker.
void pass_on_late_request(int /*status*/, Datum /*unused*/) {
  if (!has_enforced_time_limit()) return;
  latest_request.is_long = true;
  put_back(latest_request);
}

bool has_passed(int milliseconds, TimestampTz since) {
  return TimestampDifferenceExceeds(since, GetCurrentTimestamp(), milliseconds);
}

void sleep_until_called() {
  constexpr int kMilliseconds = kTurnMilliseconds / 2;
  WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, kMilliseconds,
            PG_WAIT_EXTENSION);
  ResetLatch(MyLatch);
}

void serve_requests() {
  before_shmem_exit(pass_on_late_request, 0);
  std::optional<WorkerLogin> login;
  TimestampTz turn_start = GetCurrentTimestamp();
  for (TimestampTz last_work = turn_start;;) {
    CHECK_FOR_INTERRUPTS();
    watch_long_worker();
    if (login && is_database_wanted()) {
      drop_requests_for(login->database);
      return;
    }
    if (has_passed(kLifeMilliseconds, turn_start) && step_down()) return;
    QueueOutlook queue = take_request(login, has_passed(kTurnMilliseconds, turn_start));
    if (queue.is_turn_of_others) {
      if (step_down()) return;
      queue = take_request(login, false);
    }
    if (!queue.request) {
      if (!queue.has_work_ahead && has_passed(kIdleMilliseconds, last_work)) return;
      sleep_until_called();
      continue;
    }
    if (!login) {
      if (!log_in(queue.request->login)) continue;
      login = queue.request->login;
      turn_start = GetCurrentTimestamp();
    }
    bool is_long_worker = false;
    latest_request = *queue.request;
    with_scratch_memory([&] { is_long_worker = run_job(latest_request); });
    if (is_long_worker) return;
    pgstat_report_activity(STATE_IDLE, nullptr);
    pgstat_report_stat(false);
    last_work = GetCurrentTimestamp();
  }
}

}  // namespace
}  // namespace hll::pg

void hll_refresh_worker(Datum /*unused*/) {
  pqsignal(SIGTERM, die);
  BackgroundWorkerUnblockSignals();
  hll::pg::attach_to_refresh_queue();
  if (hll::pg::become_quick_worker()) hll::pg::serve_requests();
}
