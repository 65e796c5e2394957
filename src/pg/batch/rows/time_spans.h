// Evaluating an expression of a time once for each span in which it is constant.
#pragma once

#include "pg/batch/rows/expression.h"

namespace hll::pg {

// Whether its only column is a timestamp, and it can be proved constant over spans of that.
bool rounds_time(Expr* expression);

// The batch's only column is the time.
Expression* with_time_spans(Expr* expression, Expression* uncached, ExprContext* context);

}  // namespace hll::pg
