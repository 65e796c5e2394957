// Release 3.2 gave a roll-up's tables fewer columns.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

// Adds release 3.3's columns without rewriting any row, and records that in the description. The
// description and the three tables must be locked exclusively. This needs SPI, as the owner.
void add_columns_of_3_3(const Rollup& rollup);

}  // namespace hll::pg
