// Evaluating an operation once for each distinct input.
#pragma once

#include "pg/batch/rows/expression.h"

namespace hll::pg {

// The batch's columns are the `inputs`. Returns `uncached` where that is about as fast as a
// look-up.
Expression* with_memo(Expr* operation, const List* inputs, Expression* uncached,
                      ExprContext* context);

}  // namespace hll::pg
