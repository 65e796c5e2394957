// Turns PostgreSQL's expression trees into Expressions. Conditions and a few common calls have
// loops of their own. PostgreSQL evaluates the rest a row at a time, and where it pays, a cache
// spares it the rows whose result is known.
#pragma once

#include "pg/batch/rows/expression.h"

namespace hll::pg {

class Compiler {
 public:
  // See general_expressions.h and cache.h for what becomes of the context.
  explicit Compiler(ExprContext* context) : context_(context) {}

  // Its Vars number the batch's columns, from 1, and suits_batches() must hold. The result lives in
  // the current context.
  Expression* compile(Expr* expression) const;
  // A List of Expressions. A null element stays null.
  List* compile_each(const List* expressions) const;
  // For an expression whose Vars number `inputs`. Each input is evaluated once, for every row.
  Expression* compile_over(const List* inputs, Expr* expression) const;

 private:
  Expression* compile_operation(Expr* operation, const List* inputs) const;

  ExprContext* context_;
  bool caches_ = true;
};

inline Expression* compile(Expr* expression, ExprContext* context) {
  return Compiler(context).compile(expression);
}
inline List* compile_each(const List* expressions, ExprContext* context) {
  return Compiler(context).compile_each(expressions);
}

}  // namespace hll::pg
