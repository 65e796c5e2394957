// The type modifier.
#pragma once

#include "pg/support/parameters.h"

namespace hll::pg {

// The parameters that the modifier asks of a sketch with these. Fails if it cannot hold one at all.
Status target_of_typmod(int32 typmod, const Params& params, Params* target);
bool is_compact_typmod(int32 typmod);

}  // namespace hll::pg
