// Gives a roll-up's parts what protects them: guards, beacons, row-level security while the source
// has it, and a query's view without rows.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

// A part that is in use is left as it is. The worker waits a moment for it first. This needs SPI,
// as the owner.
void protect_parts(const Rollup& rollup, bool is_unattended);
// Whether that has anything to do for the worker.
bool has_outdated_protection(const Rollup& rollup);

// Protects the parts at once, after this transaction has changed the source's row-level security.
void follow_row_security_of(Oid source);

}  // namespace hll::pg
