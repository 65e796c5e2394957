// An expression over a batch. It is evaluated only for rows that the stock plan would evaluate it
// for, so it raises no error that the stock plan would not.
#pragma once

#include "pg/batch/rows/batch.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace hll::pg {

class Expression {
 public:
  // Evaluates `rows`, of which there is at least one. The result lasts until the next call.
  //
  // If its values grow too large, it ends the batch early by lowering `batch.count`. The first of
  // the rows always stays, and the caller must come back for those that were cut off.
  virtual Vector evaluate(Batch& batch, Rows rows) = 0;

  // The rows for which it is true. `kept` may be the positions of `rows`.
  Rows filter(Batch& batch, Rows rows, uint16* kept) {
    if (rows.count == 0) return rows;
    const Vector result = evaluate(batch, rows);
    return rows.before(batch.count).where(kept, [=](int row) { return result.is_true(row); });
  }

  // For an expression without columns.
  NullableDatum evaluate_once() {
    Batch one_row{nullptr, 1};
    const Vector result = evaluate(one_row, Rows::first(1));
    return {result.values[0], result.is_null(0)};
  }
};

// A call of a strict function. Its arguments that vary are the batch's columns, in their order.
struct Call {
  Oid function;
  Oid collation;
  List* arguments;
  List* compiled;
  Expression* row_by_row;  // The same call, made for every row.

  Expr* argument(int i) const { return static_cast<Expr*>(list_nth(arguments, i)); }
  Expression* compiled_argument(int i) const {
    return static_cast<Expression*>(list_nth(compiled, i));
  }
  // Null unless that argument is a constant other than NULL.
  const Const* constant(int i) const {
    const auto* found = reinterpret_cast<const Const*>(argument(i));
    return IsA(found, Const) && !found->constisnull ? found : nullptr;
  }
};

}  // namespace hll::pg
