// Planning the internal functions that a roll-up's view and triggers call.
#pragma once

namespace hll::pg {

void init_rollup_views();

}  // namespace hll::pg
