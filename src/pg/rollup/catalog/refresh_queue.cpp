// The queue takes a few kB of the shared memory that PostgreSQL keeps in reserve, when it is first
// needed. So the library need not be preloaded. pg_prewarm's worker does the same.
#include <algorithm>
#include <csignal>

#include "pg/rollup/catalog/refresh_queue.h"

extern "C" {
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

constexpr int kCapacity = 256;

struct Queue {
  LWLock lock;
  int count;
  RefreshRequest requests[kCapacity];

  Latch* quick_worker;           // Null while there is none.
  TimestampTz quick_worker_due;  // One has been registered, and should have started by then.
  int long_worker;               // Its process id, or 0.
  TimestampTz told_to_give_way;  // When the long worker was, or 0.
  TimestampTz last_refusal;

  RefreshRequest* begin() { return requests; }
  RefreshRequest* end() { return requests + count; }
};

Queue* queue = nullptr;

// The step must not fail.
template <typename Step>
void under_lock(Step step) {
  LWLockAcquire(&queue->lock, LW_EXCLUSIVE);
  step();
  LWLockRelease(&queue->lock);
}

template <typename Step>
auto result_under_lock(Step step) {
  decltype(step()) result{};
  under_lock([&] { result = step(); });
  return result;
}

RefreshRequest* find(const RefreshRequest& request) {
  RefreshRequest* found = std::find_if(queue->begin(), queue->end(), [&](const auto& each) {
    return each.login.database == request.login.database && each.description == request.description;
  });
  return found == queue->end() ? nullptr : found;
}

RefreshRequest* find_or_add(const RefreshRequest& request) {
  if (RefreshRequest* found = find(request)) return found;
  if (queue->count < kCapacity) return &(queue->requests[queue->count++] = request);
  queue->last_refusal = GetCurrentTimestamp();
  return nullptr;
}

// Wakes the quick worker, or starts one. False if the server has no free slot.
bool call_quick_worker() {
  // A fork can fail, and nobody is told.
  constexpr int64 kLongestStart = 5 * USECS_PER_SEC;
  const TimestampTz now = GetCurrentTimestamp();
  if (queue->quick_worker != nullptr) SetLatch(queue->quick_worker);
  if (queue->quick_worker != nullptr || now < queue->quick_worker_due) return true;

  BackgroundWorker worker{};
  strlcpy(worker.bgw_name, "hll refresh", sizeof worker.bgw_name);
  strlcpy(worker.bgw_type, "hll refresh", sizeof worker.bgw_type);
  strlcpy(worker.bgw_library_name, "hll", sizeof worker.bgw_library_name);
  strlcpy(worker.bgw_function_name, "hll_refresh_worker", sizeof worker.bgw_function_name);
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
  worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
  worker.bgw_restart_time = BGW_NEVER_RESTART;
  if (!RegisterDynamicBackgroundWorker(&worker, nullptr)) {
    queue->last_refusal = now;
    return false;
  }
  queue->quick_worker_due = now + kLongestStart;
  return true;
}

// For the quick worker, which stays that if the server has no free slot.
bool call_successor() {
  queue->quick_worker = nullptr;
  if (call_quick_worker()) return true;
  queue->quick_worker = MyLatch;
  return false;
}

void stop_long_worker() {
  constexpr int kMillisecondsToLeave = 500;
  const TimestampTz now = GetCurrentTimestamp();
  if (queue->told_to_give_way == 0) {
    queue->told_to_give_way = now;
    kill(queue->long_worker, SIGINT);
  } else if (TimestampDifferenceExceeds(queue->told_to_give_way, now, kMillisecondsToLeave)) {
    kill(queue->long_worker, SIGTERM);
  }
}

void leave_queue(int /*status*/, Datum /*unused*/) {
  under_lock([] {
    if (queue->long_worker == MyProcPid) queue->long_worker = 0;
    if (queue->quick_worker == MyLatch) queue->quick_worker = nullptr;
    const bool is_served = (queue->count == 0 && queue->long_worker == 0) || call_quick_worker();
    // Nobody would notice if it were in someone's way.
    if (!is_served && queue->long_worker != 0) stop_long_worker();
  });
}

}  // namespace

void attach_to_refresh_queue() {
  if (queue != nullptr) return;
  bool exists = false;
  LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
  queue = static_cast<Queue*>(ShmemInitStruct("hll refresh queue", sizeof(Queue), &exists));
  if (!exists) {
    memset(queue, 0, sizeof(Queue));
    LWLockInitialize(&queue->lock, LWLockNewTrancheId());
  }
  LWLockRelease(AddinShmemInitLock);
  LWLockRegisterTranche(queue->lock.tranche, "hll refresh queue");
}

bool is_attached_to_refresh_queue() { return queue != nullptr; }

void request_refresh(const RefreshRequest& request) {
  under_lock([&] {
    // A request that was put back is waiting for a moment without readers, which this is not.
    const bool is_waiting = find(request) != nullptr && queue->quick_worker != nullptr;
    if (RefreshRequest* queued = find_or_add(request)) queued->login = request.login;
    if (!is_waiting) call_quick_worker();
  });
}

TimestampTz last_refusal() {
  return result_under_lock([] { return queue->last_refusal; });
}

TimestampTz due_time_in_queue(const RefreshRequest& request) {
  return result_under_lock([&]() -> TimestampTz {
    const RefreshRequest* queued = find(request);
    return queued == nullptr ? DT_NOEND : queued->due;
  });
}

bool become_quick_worker() {
  before_shmem_exit(leave_queue, 0);
  return result_under_lock([] {
    if (queue->quick_worker != nullptr) return false;
    queue->quick_worker = MyLatch;
    queue->quick_worker_due = 0;
    return true;
  });
}

bool become_long_worker() {
  return result_under_lock([] {
    if (queue->long_worker != 0 || !call_successor()) return false;
    queue->long_worker = MyProcPid;
    queue->told_to_give_way = 0;
    return true;
  });
}

bool step_down() {
  return result_under_lock([] { return queue->long_worker == 0 || call_successor(); });
}

QueueOutlook take_request(const std::optional<WorkerLogin>& login, bool is_turn_over) {
  const TimestampTz now = GetCurrentTimestamp();
  return result_under_lock([&] {
    RefreshRequest* own = nullptr;
    RefreshRequest* others = nullptr;
    for (RefreshRequest& each : *queue) {
      if (each.due > now || (each.is_long && queue->long_worker != 0)) continue;
      RefreshRequest*& first = !login || each.login == *login ? own : others;
      if (first == nullptr || each.due < first->due) first = &each;
    }
    QueueOutlook outlook{{}, false, queue->count > 0 || queue->long_worker != 0};
    outlook.is_turn_of_others =
        is_turn_over && others != nullptr && (own == nullptr || others->due <= own->due);
    if (own != nullptr && !outlook.is_turn_of_others) {
      outlook.request = *own;
      *own = queue->requests[--queue->count];
    }
    return outlook;
  });
}

void put_back(const RefreshRequest& request) {
  under_lock([&] {
    if (RefreshRequest* queued = find_or_add(request)) *queued = request;
  });
}

void drop_requests_for(Oid database) {
  under_lock([=] {
    const RefreshRequest* end =
        std::remove_if(queue->begin(), queue->end(),
                       [=](const RefreshRequest& each) { return each.login.database == database; });
    queue->count = static_cast<int>(end - queue->begin());
  });
}

int pid_of_long_worker() {
  return result_under_lock([] { return queue->long_worker; });
}

// A worker takes its id out of the queue before it exits, so the signal reaches no other process.
void tell_long_worker_to_give_way(int pid) {
  under_lock([=] {
    if (queue->long_worker == pid) stop_long_worker();
  });
}

bool is_told_to_give_way() {
  return result_under_lock(
      [] { return queue->long_worker == MyProcPid && queue->told_to_give_way != 0; });
}

}  // namespace hll::pg
