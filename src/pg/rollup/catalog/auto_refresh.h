// How readers and writers get a worker to refresh a roll-up. Nothing here waits, or fails for want
// of a worker.
#pragma once

#include "pg/rollup/catalog/description.h"

namespace hll::pg {

// Merging so many pending rows costs a read about as much as the rest of a short one.
constexpr int64 kEnoughPendingRows = 200;

// The request is made at once, or at the commit if this transaction has written anything.
void ask_for_refresh(const Description& rollup);
void ask_for_refresh_at_commit(const Description& rollup);
// For writers. It asks for a refresh by chance, about once in kEnoughPendingRows calls.
void note_pending_row(const Description& rollup);
// Whether this transaction has asked already, or may not.
bool is_asking_needless(const Description& rollup);

// Whether the server has had no room for a worker or a request, at some moment after that time.
bool has_lacked_room_since(TimestampTz time);
// Whether its request was due before that time, and is still waiting for a worker.
bool has_been_queued_since(const Description& rollup, TimestampTz time);

// Before and after a transaction's end.
void prepare_asked_refreshes();
void finish_asked_refreshes(bool has_committed);

void init_auto_refresh();

}  // namespace hll::pg
