// Counting several columns at once, as in hll_agg((user_id, device)).
#pragma once

#include "pg/batch/rows/expression.h"

namespace hll::pg {

// Gives, as a bigint, the hash that the row would have, without forming it.
Expression* row_hash_for(const RowExpr* row, ExprContext* context);

}  // namespace hll::pg
