// A restore loads a roll-up's three tables one by one. A refresh in between would take the events
// that are yet to come for new ones, or for history. So a connection that has loaded any of those
// rows holds a lock until it ends, and the worker leaves the roll-up alone for that long.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "utils/snapshot.h"
}

namespace hll::pg {

void note_restoring_connection(Oid description);

// GetTransactionSnapshot(). It also says whether a restore was under way at that very moment.
Snapshot take_snapshot_beside_restores(Oid description, bool* is_being_restored);

}  // namespace hll::pg
