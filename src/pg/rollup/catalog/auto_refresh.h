// How readers and writers get a worker to refresh the roll-ups. Nothing here waits, or fails for
// want of a worker.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "storage/lock.h"
}

namespace hll::pg {

// Merging so many pending rows costs a read about as much as the rest of a short one.
constexpr int64 kEnoughPendingRows = 200;

// The worker starts at once, or at the commit if this transaction has written anything.
void ask_for_refresh();
// For writers. Every so many rows, by chance, ask for one.
void note_pending_row();
void ask_for_refresh_at_commit();
// Whether this transaction has asked already, or may not.
bool is_asking_needless();

// Before and after a transaction's end.
void prepare_asked_refresh();
void finish_asked_refresh(bool has_committed);

// For a worker: false if the database has another. It lasts until the worker exits.
bool become_only_worker(Oid database);

// Never waits, and a full lock table is no error.
bool try_session_lock(const LOCKTAG& tag, LOCKMODE mode, LOCALLOCK** held = nullptr);

// Known by the settings that every dump starts with.
bool is_restoring_dump();

void init_auto_refresh();

}  // namespace hll::pg
