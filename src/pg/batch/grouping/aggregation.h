// A GroupingPlan at work: batches go in, and result rows come out.
#pragma once

#include "pg/batch/grouping/grouping_sets.h"
#include "pg/batch/rows/selection.h"

namespace hll::pg {

class Aggregation {
 public:
  // The plan must be bound to the batches' columns. Nothing else may use `context`.
  Aggregation(const GroupingPlan& plan, ExprContext* context);

  // May leave garbage in the current context.
  void add(const Batch& input);

  // After the last input. Results are made in the current context, and last until the next call.
  bool next_row(Datum* values, bool* nulls);

  GroupingSets& groups() { return *groups_; }
  void clear();

 private:
  struct Result {
    Measure* measure;
    FmgrInfo final_function;
  };

  List* add_keys(List* columns);
  void add_measures(ExprContext* context);
  Measure* add_measure(FedMeasure fed, Expr* filter, ExprContext* context);

  GroupingPlan plan_;
  Layout layout_{};
  Selection* fields_;
  Result* results_;
  int result_count_ = 0;
  GroupingSets* groups_;
};

}  // namespace hll::pg
