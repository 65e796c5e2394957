// The option `expire`. SPI must be connected, as the owner.
#pragma once

#include "pg/rollup/catalog/state.h"

namespace hll::pg {

// That of an event at this time.
Horizon horizon_at(const Definition& definition, Time time);

// The horizon for now, if another period has expired since `last`. Else null.
const Horizon* advanced_horizon(const Rollup& rollup, const Horizon& last);

void drop_expired_groups(const Rollup& rollup, const Horizon& horizon);

}  // namespace hll::pg
