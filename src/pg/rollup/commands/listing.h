// hll_rollups.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

// As it is, or was before the roll-up lost it. Null if that is unknown. It needs fix_settings().
const char* query_text_of(const Rollup& rollup);

}  // namespace hll::pg
