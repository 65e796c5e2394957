// The hll.* settings. They are real ones, so that parallel workers see the leader's values.
#pragma once

#include "pg/support/parameters.h"

namespace hll::pg {

void define_settings();

// Format 1 only.
extern Format1Options format1_defaults;
extern int format1_max_sparse;

}  // namespace hll::pg
