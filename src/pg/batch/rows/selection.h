// Makes new batches from another: some expressions, over the rows that meet some conditions.
#pragma once

#include "pg/batch/rows/compiler.h"

namespace hll::pg {

// The rows that meet each of a List of Expressions, written to `kept`.
inline Rows meeting_all(const List* conditions, Batch& batch, Rows rows, uint16* kept) {
  foreach_ptr (Expression, condition, conditions) rows = condition->filter(batch, rows, kept);
  return rows;
}

class Selection {
 public:
  // Where `outputs` has a null element, that column stays unfilled. The first `required_outputs`
  // are conditions too: a row is dropped at the first of them that is NULL.
  Selection(const List* conditions, const List* outputs, ExprContext* context,
            int required_outputs = 0)
      : conditions_(compile_each(conditions, context)),
        outputs_(compile_each(outputs, context)),
        required_outputs_(required_outputs),
        columns_(allocate_zeroed<Vector>(list_length(outputs))) {}

  // Has a row for each of `rows` that passes, and is still in `input` afterwards: like any
  // expression, this can end its input early. The result may lie in the current context.
  Batch apply(Batch& input, Rows rows) {
    rows = meeting_all(conditions_, input, rows, kept_);
    for (int i = 0; i < list_length(outputs_) && rows.count > 0; ++i) {
      if (output(i) == nullptr) continue;
      columns_[i] = output(i)->evaluate(input, rows);
      rows = rows.before(input.count);
      if (i < required_outputs_) rows = without_nulls(columns_[i], rows, kept_);
    }
    for (int i = 0; i < list_length(outputs_) && !rows.is_prefix(); ++i) {
      if (output(i) != nullptr) columns_[i] = packed(columns_[i], rows, create<VectorBuffer>());
    }
    return {columns_, rows.count};
  }

  // To go through a whole batch, in as many parts as its large values call for.
  void start(const Batch& input) {
    input_ = input;
    next_row_ = 0;
  }
  int rows_left() const { return input_.count - next_row_; }
  bool has_more() const { return rows_left() > 0; }
  // It may be empty. `narrow` sees the part's rows first, as a condition would.
  template <typename Narrow>
  Batch next(int most, Narrow narrow) {
    const int end = std::min(next_row_ + std::min(size_.rows(), most), input_.count);
    Batch part{input_.columns, end};
    const Rows rows = narrow(part, Rows::first(end).from(next_row_));
    const Batch result = apply(part, rows);
    size_.learn(end - next_row_, part.count - next_row_);
    next_row_ = part.count;
    return result;
  }
  Batch next(int most = kBatchRows) {
    return next(most, [](Batch& /*part*/, Rows rows) { return rows; });
  }

 private:
  Expression* output(int i) const { return static_cast<Expression*>(list_nth(outputs_, i)); }

  List* conditions_;
  List* outputs_;
  int required_outputs_;
  Vector* columns_;
  uint16 kept_[kBatchRows];
  BatchSize size_;
  Batch input_{};
  int next_row_ = 0;
};

}  // namespace hll::pg
