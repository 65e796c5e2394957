#pragma once

#include "pg/rollup/rollup.h"

namespace hll::pg {

// Warns of erasures that no trigger sees, since the rows are on other servers.
void init_erasures();

// History cannot be counted again, so an erased person may still be in its sketches. The erased
// rows are the corrected ones that are pending with that moment.
void warn_of_history_in_erased_groups(const Rollup& rollup, int64 moment);

}  // namespace hll::pg
