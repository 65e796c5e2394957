// What happened behind the triggers' back, as far as the recount differs from what was counted.
//
// If a period's total holds, its rows were updated. Otherwise each group that has shrunk has lost
// events, and each that has grown has arrivals. The rows that a new leaf came with are set apart
// first, or they would hide the loss of others.
//
// A missed change has no moment. It is put as late as it can have been: just before the first row
// that was written after a leaf changed, or else after all rows.
#pragma once

#include "pg/rollup/count/rules/history.h"

namespace hll::pg {

class MissedChanges {
 public:
  // The entries must have their roles. This can take some away.
  MissedChanges(Period* period, History* history);

  // For each entry in the order of their moments, before the history is told of it.
  void reach(Entry* entry);
  void finish();

 private:
  void compare();
  void doubt_rows_of_release_3_1();
  bool starts_generation(const Entry& entry);
  void lose_missing_events(bool is_last_chance);
  void add_gains(int64_t moment);
  void add_brought_rows(int64_t moment);

  Period& period_;
  History& history_;
  bool is_from_release_3_1_ = false;  // It counted no child's rows, so those are no reload.
  bool has_losses_ = false;
  bool has_gains_ = false;
  bool has_brought_rows_ = false;
  bool may_be_reload_ = false;  // Also with follow => '0'.
  int64_t last_outdated_moment_ = kBeforeAllChanges;
  int64_t* generations_;  // Those that have been reached.
  size_t generation_count_ = 0;
};

}  // namespace hll::pg
