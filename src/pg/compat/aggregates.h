#pragma once

#include "pg/functions/aggregates.h"

namespace hll::pg {

AccumulatorMaker maker_of_hash_transition(PGFunction transition);

}  // namespace hll::pg
