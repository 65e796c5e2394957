// What the batch node is expected to cost.
#pragma once

#include "pg/batch/grouping/grouping_plan.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace hll::pg {

class BatchCosts {
 public:
  // The plan's expressions are the query's.
  BatchCosts(PlannerInfo* root, const GroupingPlan& plan) : root_(root), plan_(plan) {}

  // These count the groups of all sets, or of only those that are made from rows.
  double all_groups(double rows) const;
  double base_groups(double rows) const;

  // Running the input, and grouping its rows by a plan that is bound to it.
  Cost of_grouping(Path* input, const GroupingPlan& bound) const;
  // Merging groups from workers.
  Cost of_merging(double groups) const;
  // Deriving the other sets' groups, and computing the results and HAVING for all.
  Cost of_finishing(double rows, List* having) const;

  // Whether PostgreSQL's sort would write much less to disk than our groups.
  bool would_spill_too_much(const Path* input) const;
  // Whether states whose size cannot be estimated might not fit. Those that come from workers or go
  // to derived sets would then be spilled whole, since their rows are gone.
  bool states_may_outgrow_memory(double rows) const;

 private:
  double groups_of(int key_mask, double rows) const;
  double most_groups_of(int key_mask, double rows) const;
  double group_bytes(int key_mask, double rows_in_group) const;
  double sorts_in_stock_plan() const;
  template <typename Visitor>
  void for_each_set(Visitor visit) const;

  PlannerInfo* root_;
  const GroupingPlan& plan_;
};

}  // namespace hll::pg
