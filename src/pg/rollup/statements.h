// Grouping all rows of a statement before any is written.
//
// Only a row trigger sees every new row. But where a statement trigger has promised to flush, rows
// can be held until it does, and a COPY of a million rows writes a few hundred groups.
#pragma once

#include "pg/rollup/capture.h"

namespace hll::pg {

// The capture that holds this roll-up's rows, or null if nothing has promised to flush one.
Capture* held_capture(Oid query);

void init_statements();

}  // namespace hll::pg
