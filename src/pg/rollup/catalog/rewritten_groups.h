// After pg_repack has rewritten a roll-up's stored table, an older snapshot may miss its rows.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

// Whether the stored table has been rewritten since the active snapshot.
bool has_newer_groups(const Rollup& rollup);
// Raises a serialization failure if so, unless each statement gets a snapshot of its own.
void require_groups_in_snapshot(const Rollup& rollup);

}  // namespace hll::pg
