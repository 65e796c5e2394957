// Reads go through a roll-up's dead rows too, and autovacuum comes only once a minute. So the
// worker vacuums the tables that it has refreshed.
#pragma once

#include "pg/rollup/catalog/description.h"

namespace hll::pg {

// The VACUUM statements that are due after a refresh.
List* vacuums_after_refresh(const Description& parts);

// No transaction may be open.
void run_vacuum(const char* statement);

}  // namespace hll::pg
