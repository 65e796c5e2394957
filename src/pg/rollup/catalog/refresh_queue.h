// The roll-ups that wait for an automatic refresh, in all databases of the server, and the two
// workers that serve them. ../worker/worker.cpp explains how those divide the work. The queue is
// in this layer because writers and readers add to it.
#pragma once

#include <optional>

#include "pg/support/pg.h"

extern "C" {
#include "datatype/timestamp.h"
}

namespace hll::pg {

// Where and as whom a worker connects.
struct WorkerLogin {
  Oid database;
  Oid role;
  bool role_may_log_in;

  bool operator==(const WorkerLogin& other) const {
    return database == other.database && role == other.role;
  }
};

struct RefreshRequest {
  WorkerLogin login;
  Oid description;
  TimestampTz due;
  bool is_long;     // It is known to need the long worker.
  uint8 deferrals;  // How often in a row it has found something locked.
};

// All else here needs this first. It fails if the server has no shared memory left.
void attach_to_refresh_queue();
bool is_attached_to_refresh_queue();

// For readers and writers. It never waits or fails: if the queue is full or the server has no free
// slot for a worker, the next of them asks again.
void request_refresh(const RefreshRequest& request);
// When a worker last could not be started or a request found the queue full, or 0.
TimestampTz last_refusal();
// When the queued request for the same roll-up is due, or DT_NOEND if there is none.
TimestampTz due_time_in_queue(const RefreshRequest& request);

// What the quick worker finds in the queue.
struct QueueOutlook {
  std::optional<RefreshRequest> request;  // It has been taken out, and is due.
  bool is_turn_of_others;                 // One that needs another login is due.
  bool has_work_ahead;                    // Others are queued, or the long worker needs watching.
};

// False if there is a quick worker already. Otherwise this process is it until it exits, when it
// starts a successor if any work is left.
bool become_quick_worker();
// False if there is a long worker already, or no slot for the quick worker that must watch it.
bool become_long_worker();
// For a quick worker that wants to exit. False if it must stay, since the long worker needs
// watching and the server has no slot for a successor.
bool step_down();

// Without a login, it takes the request that has been due longest. With one, it takes only that
// login's, and once `is_turn_over` only if no other login has waited longer.
QueueOutlook take_request(const std::optional<WorkerLogin>& login, bool is_turn_over);
// For a worker, which knows better than a reader's or writer's request for the same roll-up.
void put_back(const RefreshRequest& request);
void drop_requests_for(Oid database);

// 0 if there is none.
int pid_of_long_worker();
// Cancels its work. If that was done a while ago and it is still there, it is terminated.
void tell_long_worker_to_give_way(int pid);
bool is_told_to_give_way();

}  // namespace hll::pg
