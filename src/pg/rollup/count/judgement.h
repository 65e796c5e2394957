// Applies the rules of history to each period that needs them, and keeps the verdicts in a form
// that SQL can merge the rows by.
#pragma once

#include "pg/rollup/count/ledger.h"

namespace hll::pg {

// What a rebuild has said of the groups that have these stored rows.
struct Choice {
  Decision decision = Decision::kNone;
  Places rows;
};

// What the rules say of a group, beside the weights of its rows.
struct GroupVerdict {
  Findings findings;
  TimeSpan history_span;
  TimeSpan replaced_span;
  TimeSpan late_span;
  int64 late;
  bool is_suspect;
  bool is_uncertain;
  bool is_added;
  bool is_taken_for_reload;  // The view shows that reading.
  bool marks_its_period;     // As ambiguous.
};

class Judgement {
 public:
  Judgement(Evidence* evidence, const Choice& choice);

  // Adds the stored rows of the groups that it changes to those that the evidence affects.
  void add_changed_rows();

  bool has_verdicts() const { return periods.count() > 0; }
  // A FROM clause with each row that has a weight, under the known columns. The others are
  // earliest, latest, group_number, and one for each of Weights that is NULL for 0. It needs the
  // periods as that argument, and must run in with_joins().
  const char* weighed_rows_sql(int argument) const;
  template <typename Step>
  static void with_joins(Step step) {
    with_index_scans([&] {
      // The pending table's statistics are always out of date.
      set_for_now("enable_nestloop", "off");
      step();
    });
  }
  const GroupVerdict& verdict_on(int64 group_number) const { return verdicts_[group_number]; }

  void close() { weights_.close(); }

  Periods periods;    // Those that it has judged.
  Periods ambiguous;  // Those among them.
  MissedLosses missed_losses;
  // If the rules have asked for a finer recount: its times, and its cuts as a List of Time.
  TimeSet times_to_cut;
  List* cuts = NIL;

 private:
  void find_periods();
  const char* needs_judging_sql() const;
  void judge_all(Ledger* ledger);
  void keep_verdict(const Period& period, NullableDatum key);
  bool must_be_rewritten(const Group& group) const;
  void keep_weights(const Group& group);
  bool check_claims();

  Evidence& evidence_;
  const Choice& choice_;
  MemoryContext context_ = CurrentMemoryContext;
  RowSet weights_;
  GroupVerdict* verdicts_ = nullptr;  // By the groups' numbers.
  Places changed_rows_;
  bool has_claims_ = false;
};

}  // namespace hll::pg
