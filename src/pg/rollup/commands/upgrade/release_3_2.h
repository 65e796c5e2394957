// Roll-ups as release 3.2 made them, whose parts have no protection.
#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

// Does nothing to any other roll-up. The description must be locked against upkeep.
void upgrade_release_3_2_rollup(Oid description);

}  // namespace hll::pg
