// Release 3.2 gave a roll-up's tables fewer columns.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

// Adds the rest, and says so in the description. No row is rewritten. All four must be
// locked against all users. This needs SPI, as the owner.
void add_columns_of_3_3(const Rollup& rollup);

}  // namespace hll::pg
