// The rows from which a Settlement is worked out: the pending ones, the stored ones that they
// affect, and those recounted from the table.
#pragma once

#include "pg/rollup/count/recount.h"
#include "pg/support/places.h"

namespace hll::pg {

// An evidence row is known by its `place` and `number`. A recounted row has a number from 1, and
// the others have these.
constexpr int64 kStoredRowNumber = 0;
constexpr int64 kPendingRowNumber = -1;

class Evidence {
 public:
  // The arguments are those of a Recount. It finds the stored rows of every group that has a
  // pending or recounted row, and of every period that has been recounted.
  Evidence(const Rollup& rollup, const Survey& survey, const TimeSet& times, List* cuts,
           IfLocked if_locked);

  // A FROM clause with all these rows. It needs affected.argument() as $1. Beside the shape's, its
  // columns are place, number and those of kBookkeeping.
  const char* from_sql() const { return from_sql("ctid = ANY ($1)", "true"); }
  // The same with all rows of some periods, which are the argument with that number.
  const char* from_sql(const Periods& periods, int argument) const;
  // The shape's columns. Rows from an earlier query can be compared only by those that they have,
  // so the others are NULL.
  const char* known_columns_sql() const;
  // SQL: a row's weight in what the table has now, or NULL for 0.
  const char* live_weight_sql() const;

  const Rollup& rollup;
  const Survey& survey;
  Recount recount;
  Places affected;                  // The stored rows that the settlement replaces.
  bool has_stored_history = false;  // Among those.

 private:
  void find_affected_rows();
  const char* from_sql(const char* stored_condition, const char* condition) const;
};

}  // namespace hll::pg
