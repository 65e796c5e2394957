// Changes that a roll-up cannot follow, since a sketch cannot forget.
#pragma once

#include "pg/rollup/parts.h"

namespace hll::pg {

// For ereport: how to make the change all the same. `trigger` is the roll-up's row trigger.
int errhint_correction(TriggerLink rollup, const char* trigger);

// Refuses to move a row between partitions where a trigger could drop it on the way: the next new
// row would be taken for it.
void require_followable_moves(TriggerLink rollup, const char* trigger);

}  // namespace hll::pg
