// What a worker does for one request: refresh the roll-up if that is due, mend its triggers and
// guards, and vacuum its tables.
#pragma once

#include "pg/rollup/catalog/refresh_queue.h"

namespace hll::pg {

// Returns whether this process has become the long worker for it.
bool run_job(const RefreshRequest& request);

}  // namespace hll::pg
