// IN and NOT IN with a list of constants.
#pragma once

#include "pg/batch/rows/expression.h"

namespace hll::pg {

// The batch's only column is the value that is tested. Null for any other operation.
Expression* in_list_for(Expr* operation, Expression* row_by_row);

}  // namespace hll::pg
