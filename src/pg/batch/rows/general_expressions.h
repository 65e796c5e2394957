// The expressions that take any type or function, and leave the work on each row to PostgreSQL.
//
// `context` supplies parameters. Its per-tuple memory may take each row's garbage, and they reset
// it when they like.
#pragma once

#include "pg/batch/rows/expression.h"

namespace hll::pg {

// One that has no columns. It is evaluated once for each batch.
Expression* scalar_expression(Expr* expression, ExprContext* context);

// Calls the function directly, which saves the interpreter's steps.
Expression* strict_call(Expr* expression, const Call& call, ExprContext* context);

// Any expression, through PostgreSQL's interpreter.
Expression* interpreted_expression(Expr* expression, ExprContext* context);

}  // namespace hll::pg
