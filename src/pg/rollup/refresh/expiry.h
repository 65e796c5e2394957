// The option `expire`. SPI must be connected, as the owner.
#pragma once

#include "pg/rollup/catalog/state.h"

namespace hll::pg {

// The horizon for now, if another period has expired since `last`. Else null.
const Horizon* advanced_horizon(const Rollup& rollup, const Horizon& last);

void drop_expired_groups(const Rollup& rollup, const Horizon& horizon);

// For a new `expire`: says how much history the next refresh will drop.
void report_expiring_history(const Rollup& rollup);

}  // namespace hll::pg
