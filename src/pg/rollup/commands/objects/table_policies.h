// The row-level security of a roll-up's own tables, which a change of query replaces. This needs
// SPI, and fix_settings().
#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

// Drops the policies from a table, and returns what restore_policies() needs.
List* take_policies(Oid table);

// Gives them, and row-level security if it was enabled, to the table that now has that one's name.
// Refuses if a policy does not fit it. `action` is for that, as in succession.h.
void restore_policies(const List* policies, const char* action);

}  // namespace hll::pg
