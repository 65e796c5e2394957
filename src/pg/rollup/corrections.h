// Changes that a roll-up cannot follow, since a sketch cannot forget.
#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

// The name of the roll-up whose query this is.
const char* rollup_name(Oid query);

// For ereport: how to make the change all the same. `trigger` is the roll-up's row trigger.
int errhint_correction(Oid query, const char* rollup, const char* trigger);

// Refuses to move a row between partitions where a trigger could drop it on the way: the next new
// row would be taken for it.
void require_followable_moves(Oid query, const char* trigger);

// Refuses to attach a partition that has rows.
void init_partition_guard();

}  // namespace hll::pg
