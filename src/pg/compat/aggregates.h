#pragma once

#include "pg/functions/aggregates.h"

namespace hll::pg {

// Gives null for any function but a transition of hll_add_agg.
AccumulatorMaker maker_of_hash_transition(PGFunction transition);

}  // namespace hll::pg
