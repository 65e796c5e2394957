// Moving groups into a roll-up's stored table.
#pragma once

#include "pg/rollup/parts.h"

namespace hll::pg {

// For creating and rebuilding: an older snapshot could miss events that no trigger will bring.
void require_read_committed(const char* verb);

// For a new roll-up. SPI must be connected.
void fill_rollup(const RollupParts& parts);

}  // namespace hll::pg
