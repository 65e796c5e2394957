// Moving groups into a roll-up's stored table.
#pragma once

#include "pg/rollup/parts.h"

namespace hll::pg {

// For work that reads the source: an older snapshot could miss rows that no trigger saw.
void require_read_committed(const char* verb);

// For a new roll-up. SPI must be connected.
void fill_rollup(const RollupParts& parts);

}  // namespace hll::pg
