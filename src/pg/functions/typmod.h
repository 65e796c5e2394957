// The type modifier.
#pragma once

#include "pg/support/parameters.h"

namespace hll::pg {

Params params_of_typmod(int32 typmod);
bool is_compact_typmod(int32 typmod);

}  // namespace hll::pg
