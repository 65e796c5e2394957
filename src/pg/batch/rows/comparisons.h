// Comparing a column of numbers or times with a value that is the same for every row.
#pragma once

#include "pg/batch/rows/expression.h"

namespace hll::pg {

// Null for any other call.
Expression* comparison_for(const Call& call);

}  // namespace hll::pg
