// Roll-ups as release 3.1 made them. They are met after an upgrade or a restore, until they have
// been converted in place.
#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

// Whether ALTER EXTENSION UPDATE has brought the functions that these roll-ups need.
bool has_current_catalog();

// The views of all of them.
List* release_3_1_rollups();
bool is_release_3_1_rollup(Oid view);
// Whether it is the stored or pending table of one.
bool is_release_3_1_table(Oid table);

// Keeps its objects, with their grants and dependents, and all that it has counted. The first
// refresh then finds out how much of that is history.
void upgrade_release_3_1_rollup(Oid view);

}  // namespace hll::pg
