// Expressions that evaluate some of their parts for only some rows. Each part gets just the rows
// that PostgreSQL would give it.
#pragma once

#include "pg/batch/rows/compiler.h"

namespace hll::pg {

// For AND, OR, NOT, CASE and COALESCE. Else null.
Expression* conditional_for(Expr* expression, const Compiler& compiler);

}  // namespace hll::pg
