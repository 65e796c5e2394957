// A period's history while events leave and arrive: which arrivals may be a reload, when the
// history is dropped for that, and when the period is ambiguous.
//
// Each group keeps both readings. If the arrivals were new, it has its live rows, `history` and
// `replaced`. If they were a reload, it has its live rows and `history`, less `arrived`.
#pragma once

#include "pg/rollup/count/rules/period.h"

namespace hll::pg {

class History {
 public:
  // Starts from the period's stored rows.
  explicit History(Period* period);

  // The events that are yet to be lost. Until then they are part of the period all the same.
  void expect_losses(int64_t events) { expected_losses_ = events; }

  // These are called in the order in which things happened. Each empties the Sum that it is given.
  void lose(Group* group, Sum* rows, bool is_missed);
  // The events of an earlier missed loss may instead have been at these times.
  void widen_loss(Group* group, TimeSpan times);
  // The rows may or may not be in the table again, and only a rebuild can say.
  void dispute(Group* group, Sum* rows, bool is_added);
  // Rows that were history are known to be in the table again.
  void take_back(Group* group, Sum* rows);
  // A Sum with a negative count takes back earlier arrivals. Doubtful rows may have come before
  // the last loss.
  void arrive(Group* group, Sum* rows, int64_t moment, bool is_doubtful);

  // The arrivals between two losses are a *run*. They meet the same history, and are judged
  // together when it ends.
  void end_run();
  // Applies the groups' decisions, and gives the verdict.
  void finish();

  // The span of the stored history and of captured losses, without what this settlement has found
  // missing.
  TimeSpan seen_span() const { return seen_span_; }
  // Whether a verdict may assume that no value is lacking: the live sketches are exact, and the
  // caller has not refuted that.
  bool may_claim_values() const { return may_claim_values_; }

 private:
  int64_t bound_by_table(Group* group);
  void count_arrivals(Group* group);
  void count_as_late(Group* group, int64_t events, TimeSpan span);
  void drop_if_all_is_back();
  void apply_decisions();
  void apply_decision(Group* group, bool was_ambiguous);
  void drop(Group* group);
  void recompute_totals();
  void count_in(const Group& group, int sign);
  template <typename Step>
  void change(Group* group, Step step);
  bool is_taken_for_reload() const;

  Period& period_;
  bool may_claim_values_;
  TimeSpan span_ = kEmptySpan;  // Of all that the groups have lost.
  TimeSpan seen_span_;

  int64_t events_ = 0;  // What the table has in the end, and the history so far.
  int64_t expected_losses_ = 0;
  int64_t matched_ = 0;    // Arrivals that match their own group's history.
  int64_t unmatched_ = 0;  // History that none of those matches.
  int64_t late_ = 0;       // Other arrivals. They count up to `unmatched_`.
  int64_t suspect_groups_ = 0;
  int64_t uncertain_groups_ = 0;

  Group* run_ = nullptr;  // The first of the groups that have rows in this run.
  int64_t run_growth_ = 0;
  bool has_dropped_ = false;  // The span and the late events must be worked out again.
};

}  // namespace hll::pg
