// Each table is mended in a transaction of its own. One that waited for a stronger lock on a table
// that it has read would make PostgreSQL fail the other party for a deadlock, at once.
#include "pg/rollup/worker/job.h"
#include "pg/rollup/catalog/brief_locks.h"
#include "pg/rollup/catalog/protection.h"
#include "pg/rollup/catalog/restores.h"
#include "pg/rollup/refresh/mending.h"
#include "pg/rollup/refresh/refresh.h"
#include "pg/rollup/refresh/schedule.h"
#include "pg/rollup/worker/giving_way.h"
#include "pg/rollup/worker/steps.h"
#include "pg/rollup/worker/vacuuming.h"

extern "C" {
#include "pgstat.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

constexpr int kQuickMilliseconds = 500;
// A worker stays for a refresh that is due that soon, since nobody may ask again.
constexpr int64 kLongestWait = 10 * USECS_PER_SEC;

// Nothing tells a slow shard from one that will never answer, so each failure doubles this.
int64 milliseconds_for_shards(const RollupState& state) {
  constexpr int64 kLeast = 10'000;
  constexpr int64 kMostDoublings = 5;
  return std::max(kLeast, 4 * state.pace.recount_time / 1000)
         << std::min(state.failures.count, kMostDoublings);
}

void note_failure(const Rollup& rollup, const char* message, const char* hint, int64 time_spent) {
  constexpr int64 kFirstPause = 2 * USECS_PER_SEC;
  constexpr int64 kMostDoublings = 11;
  const int64 earlier = RollupState::read(rollup).failures.count;
  const int64 pause =
      std::max(kFirstPause << std::min(earlier, kMostDoublings), rest_after(time_spent));
  note_failures(rollup, {earlier + 1, GetCurrentTimestamp() + pause, message});
  ereport(LOG, errmsg("could not refresh roll-up \"%s\": %s", rollup.name, message),
          hint == nullptr ? 0 : errhint("%s", hint));
}

// What a refresh leaves for the transactions after it.
struct Chores {
  bool lacks_protection;
  bool has_wrong_beacons;
  List* tables_to_mend;
  List* vacuums;
};

// It gives up before a writer behind it would look for a deadlock.
bool lock_between_writers(Oid table) {
  const int patience = std::clamp(DeadlockTimeout * 9 / 10, 1, 900);
  bool has_lock = false;
  with_own_settings([&] {
    set_for_now("lock_timeout", psprintf("%d", patience));
    has_lock = is_granted([&] { return lock_after_holders(table, kMendingLock, patience); });
  });
  return has_lock && get_rel_name(table) != nullptr;
}

class Job {
 public:
  explicit Job(const RefreshRequest& request) : request_(request) {}

  bool run() {
    if (attempt([&] { refresh(); }) && chores_) {
      // Mending leaves the roll-up in doubt, and requests were not served during a long refresh.
      const bool needs_another_look =
          chores_->lacks_protection || chores_->tables_to_mend != NIL || is_long_worker_;
      if (attempt([&] { mend(); })) {
        must_defer_ |= needs_another_look;
        vacuum();
      }
    }
    if (must_defer_) defer();
    return is_long_worker_;
  }

 private:
  // Returns whether the step has succeeded. One that was cut off starts again in the long worker.
  template <typename Step>
  bool attempt(Step step) {
    for (;;) {
      if (needs_long_worker_ && !is_long_worker_ && !(is_long_worker_ = become_long_worker())) {
        must_defer_ = true;
        return false;
      }
      if (!is_long_worker_) {
        watch_long_worker();
        start_time_limit(kQuickMilliseconds, true);
      }
      const TimestampTz start = GetCurrentTimestamp();
      const ErrorData* error = error_of_transactions(step);
      const bool is_late = stop_time_limit();
      needs_long_worker_ |= is_late && error != nullptr;
      if (needs_long_worker_ && !is_long_worker_) continue;
      if (error != nullptr) deal_with(*error, is_late, GetCurrentTimestamp() - start);
      return error == nullptr;
    }
  }

  void deal_with(const ErrorData& error, bool is_late, int64 time_spent) {
    if (error.sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE || is_told_to_give_way()) {
      must_defer_ = true;
      return;
    }
    const char* message = is_late ? psprintf("its shards did not answer within %lld seconds",
                                             static_cast<long long>(time_spent / USECS_PER_SEC))
                                  : error.message;
    error_of_transactions([&] {
      with_rollup(
          [&](const Rollup& rollup) { note_failure(rollup, message, error.hint, time_spent); });
    });
  }

  // Whoever is in the way may stay for hours, so after a few tries it is left to the next request.
  void defer() {
    constexpr int kMostDeferrals = 4;
    constexpr int64 kFirstDelay = USECS_PER_SEC / 25;
    if (request_.deferrals == kMostDeferrals) return;
    request_.due = GetCurrentTimestamp() + (kFirstDelay << (2 * request_.deferrals++));
    request_.is_long = needs_long_worker_ && !is_long_worker_;
    put_back(request_);
  }

  // Runs a transaction in which the roll-up is locked for upkeep, unless it is gone or not this
  // worker's to change.
  template <typename Step>
  void with_rollup(Step step) const {
    in_transaction([&] {
      // Waiting for this lock while holding a weaker one would make others' DDL a deadlock.
      const Rollup* rollup = Rollup::try_open(request_.description, ShareUpdateExclusiveLock);
      if (rollup == nullptr || rollup->fault != nullptr || !OidIsValid(rollup->view) ||
          rollup->why_detached() != nullptr || rollup->description.owner != request_.login.role) {
        return;
      }
      LockRelationOid(rollup->view, AccessShareLock);
      pgstat_report_activity(STATE_RUNNING,
                             psprintf("refreshing roll-up %s", sql_name(rollup->view)));
      step(*rollup);
    });
  }

  void refresh() {
    with_rollup([&](const Rollup& rollup) {
      rollup.lock_stored_rows();
      bool is_being_restored = false;
      PushActiveSnapshot(take_snapshot_beside_restores(request_.description, &is_being_restored));
      // A survey may fail for the same cause as the last refresh.
      if (RollupState::read(rollup).failures.retry_at <= GetCurrentTimestamp()) {
        with_upkeep(rollup, [&] { refresh_if_due(rollup, is_being_restored); });
      }
      PopActiveSnapshot();
    });
  }

  void refresh_if_due(const Rollup& rollup, bool is_being_restored) {
    const Survey survey(rollup);
    if (is_being_restored && (survey.has_restored_rows || survey.state.has_restored_rows)) return;
    const TimestampTz due = when_to_refresh(rollup, survey);
    if (due > GetCurrentTimestamp()) {
      request_.due = due;
      request_.is_long = false;
      if (due <= GetCurrentTimestamp() + kLongestWait) put_back(request_);
      return;
    }
    // A query on a shard that does not answer is slow to cancel.
    if (survey.is_polled || OidIsValid(survey.unpolled_table)) {
      needs_long_worker_ = true;
      if (!is_long_worker_) return;
      start_time_limit(milliseconds_for_shards(survey.state), false);
    }
    must_defer_ = !refresh_unattended(rollup, survey);
    if (must_defer_) return;
    in_context(context_, [&] {
      // A restore brings the parts' own triggers and policies, last of all.
      chores_ = {survey.knows_leaves && has_outdated_protection(rollup),
                 may_mend_beacons(rollup, survey), tables_to_mend(rollup, survey),
                 vacuums_after_refresh(rollup.description)};
    });
  }

  void mend() {
    if (chores_->has_wrong_beacons) {
      with_rollup([](const Rollup& rollup) { with_upkeep(rollup, [&] { mend_beacons(rollup); }); });
    }
    // The tables that are free come first, so that a busy one does not keep them in doubt.
    mend_tables([](Oid table) { return try_locking(table, kMendingLock, false); });
    int failures_left = 4;
    mend_tables([&](Oid table) {
      if (failures_left == 0) return false;
      const bool has_lock = lock_between_writers(table);
      if (!has_lock) --failures_left;
      return has_lock;
    });
    if (chores_->lacks_protection) {
      with_rollup(
          [](const Rollup& rollup) { with_upkeep(rollup, [&] { protect_parts(rollup, true); }); });
    }
  }

  // Mends those for which `lock` succeeds, the partitioned ones first.
  template <typename Lock>
  void mend_tables(Lock lock) {
    List*& tables = chores_->tables_to_mend;
    for (int i = list_length(tables) - 1; i >= 0; --i) {
      const auto& table = *static_cast<TableToMend*>(list_nth(tables, i));
      bool has_lock = false;
      with_rollup([&](const Rollup& rollup) {
        has_lock = lock(table.id);
        if (has_lock) with_upkeep(rollup, [&] { mend_triggers(rollup, table); });
      });
      if (!has_lock) continue;
      tables = list_delete_nth_cell(tables, i);
      request_.deferrals = 0;
    }
  }

  // What takes longer, or fails, is left to autovacuum.
  void vacuum() const {
    if (!is_long_worker_) watch_long_worker();
    start_time_limit(kQuickMilliseconds, true);
    error_of_transactions([&] {
      foreach_ptr (char, statement, chores_->vacuums) run_vacuum(statement);
    });
    stop_time_limit();
  }

  RefreshRequest request_;
  MemoryContext context_ = CurrentMemoryContext;
  bool needs_long_worker_ = request_.is_long;
  bool is_long_worker_ = false;
  bool must_defer_ = false;
  std::optional<Chores> chores_;  // Set once the roll-up has been refreshed.
};

}  // namespace

bool run_job(const RefreshRequest& request) { return Job(request).run(); }

}  // namespace hll::pg
