// The call of hll_create_rollup for a suggested roll-up.
#pragma once

#include "pg/suggestions/terms.h"

namespace hll::pg {

// `names` has those of the earlier suggestions, as Strings, and gets this one's.
const char* statement_for(const Bitmapset* columns, const Terms& terms, List** names);

}  // namespace hll::pg
