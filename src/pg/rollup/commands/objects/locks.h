// Keeping readers and writers out of a roll-up while it changes. They take its locks in either
// order, so these never wait long for one lock while they hold another.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

// Waits for the source's writers, also those of single partitions, and keeps new ones out.
void lock_out_writers(Oid source);

// The same for a roll-up's readers and writers, and the writers of its next source. If that is
// another table, or none, the present one is locked for dropping its triggers.
void lock_out_all_users(const Rollup& rollup, Oid next_source);

// Locks the description exclusively. While this waits for a long reader, writers go on.
void lock_description_politely(Oid description);

}  // namespace hll::pg
