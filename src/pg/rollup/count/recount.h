// Runs a roll-up's query over the table, at the times that are in doubt.
#pragma once

#include "pg/rollup/catalog/row_set.h"
#include "pg/rollup/query/periods.h"
#include "pg/rollup/source/source_locks.h"

namespace hll::pg {

class Recount {
 public:
  // Reads the table at those times. Unless the roll-up is polled, also in all periods that have
  // events at them. No row has events on both sides of one of the `cuts`, which is a List of Time.
  Recount(const Rollup& rollup, const Survey& survey, const TimeSet& times, List* cuts,
          IfLocked if_locked);

  // How many rows the leaf came with, if it is new to the source. Otherwise 0.
  int64 events_brought_by(const SurveyedLeaf& leaf) const;
  // SQL: whether a row's leaf is one that came with rows. It is null if there is none.
  const char* is_in_filled_leaf_sql() const;
  const char* rows_sql() const { return aliased_sql(rows.name(), rollup_.shape); }

  TimeSet region;                 // The times that have been read.
  Periods periods;                // Those that had live rows there.
  RowSet rows;                    // In place of a stamp, each has a number of its own, from 1.
  Oid locked_table = InvalidOid;  // The one for which it has given up. It has no rows then.

 private:
  void widen_region();
  const char* slice_key_sql(List* cuts) const;
  void count_rows(List* cuts);

  const Rollup& rollup_;
  const Survey& survey_;
  int64* leaf_events_;  // For each of the survey's leaves.
};

}  // namespace hll::pg
