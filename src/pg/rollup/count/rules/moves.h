// Tells a move from retention: a transaction that deletes events and inserts others in their place
// has updated them.
#pragma once

#include "pg/rollup/count/rules/period.h"

namespace hll::pg {

// Gives each captured change its role. Where a transaction both deletes and inserts, its insertions
// are put after its deletions.
void assign_roles(Period* period);

}  // namespace hll::pg
