// A measure's FILTER and argument, evaluated over a batch.
#pragma once

#include "pg/batch/rows/expression.h"

namespace hll::pg {

class MeasureArgument {
 public:
  struct Values {
    Vector vector;
    Rows rows;  // Those that pass the filter.
    int end;    // The rows from this position on have yet to be evaluated.
  };

  // Either may be null.
  MeasureArgument(Expression* value, Expression* filter) : value_(value), filter_(filter) {}

  // Evaluates a batch's first rows for all grouping sets, and returns how many: at least one. Until
  // stop_sharing(), evaluate() may be asked only for those.
  int share(const Batch& batch) {
    is_shared_ = false;
    shared_ = evaluate(batch, Rows::first(batch.count));
    is_shared_ = true;
    return shared_.end;
  }
  void stop_sharing() { is_shared_ = false; }

  // Gets through at least one of the rows.
  Values evaluate(const Batch& batch, Rows rows) {
    if (is_shared_) return shared_values(batch, rows);
    if (rows.count == batch.count) rows = Rows::first(batch.count);

    Batch part = batch;
    if (size_.rows() < rows.count) part.count = rows.positions[size_.rows()];
    const Rows started = rows.before(part.count);
    const Rows kept = filter_ == nullptr ? started : filter_->filter(part, started, kept_);
    const Vector vector = value_ == nullptr || kept.count == 0 ? Vector{kZeros, nullptr}
                                                               : value_->evaluate(part, kept);
    size_.learn(started.count, started.before(part.count).count);
    return {vector, kept.before(part.count), part.count};
  }

 private:
  // The values of count(*).
  static constexpr Datum kZeros[kBatchRows] = {};

  Values shared_values(const Batch& batch, Rows rows) {
    Assert(batch.count <= shared_.end);
    const Rows kept = shared_.rows.before(batch.count);
    if (rows.count == batch.count) return {shared_.vector, kept, batch.count};
    const uint16* end =
        std::set_intersection(rows.begin(), rows.end(), kept.begin(), kept.end(), asked_);
    return {shared_.vector, {asked_, static_cast<int>(end - asked_)}, batch.count};
  }

  Expression* value_;
  Expression* filter_;
  BatchSize size_;
  bool is_shared_ = false;
  Values shared_{};
  uint16 kept_[kBatchRows];
  uint16 asked_[kBatchRows];
};

}  // namespace hll::pg
