// An exact set holds ids in the clear. This is what creating or changing a roll-up does about that.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

// ANALYZE would copy small sets into the planner's statistics, where no erasure reaches them. This
// needs SPI.
void keep_sets_from_statistics(const Definition& definition, const Description& description);

void tell_of_kept_values(const Rollup& rollup);

}  // namespace hll::pg
