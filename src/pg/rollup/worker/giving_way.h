// How the workers keep out of others' way: the quick one by a time limit, and the long one by being
// watched.
#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

// Cancels what this process does after that long. If `is_enforced`, it is also terminated should
// the owner's code catch that and go on.
void start_time_limit(int64 milliseconds, bool is_enforced);
// Returns whether the limit was reached. A cancellation that came too late is forgotten.
bool stop_time_limit();
// Whether the limit is what terminates this process.
bool has_enforced_time_limit();

// For the quick worker, between its steps. Cancels the long worker if anyone waits for its locks.
void watch_long_worker();

}  // namespace hll::pg
