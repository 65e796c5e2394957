// Event times, and sets of them.
#pragma once

#include "pg/times/span.h"

#include "pg/support/pg.h"

extern "C" {
#include "datatype/timestamp.h"
#include "nodes/primnodes.h"
}

namespace hll::pg {

static_assert(kInfinitePast == MIN_TIMESTAMP - 1 && kInfiniteFuture == END_TIMESTAMP &&
              kOneDay == USECS_PER_DAY);

// Whether it is date, timestamp or timestamptz, as each `type` below must be.
bool is_time_type(Oid type);

Time time_of(NullableDatum value, Oid type);
// The reverse, for a time that is finite or kNullTime.
NullableDatum value_of(Time time, Oid type);
// As text, and as a constant in SQL. A date is that of the day in which the time lies.
const char* time_text(Time time, Oid type);
const char* time_sql(Time time, Oid type);

// SQL that gives a value of that type from a bigint column of times.
const char* time_column_sql(const char* column, Oid type);

// Beside "time IS NOT NULL", which "time = time" also becomes, a range of times can make PostgreSQL
// 14 and older minor releases skip a default partition. Such a condition must be hidden from the
// planner wherever we add a range to it.
bool misleads_pruning(Expr* condition, const Var* time);

// A few spans, in order. To stay few, it fills the narrowest gaps, so it can hold more than was
// added.
class TimeSet {
 public:
  void add(TimeSpan span);

  const TimeSpan* begin() const { return spans_; }
  const TimeSpan* end() const { return spans_ + count_; }
  bool is_empty() const { return count_ == 0; }
  bool covers(TimeSpan span) const;
  bool overlaps(TimeSpan span) const { return !hull_within(span).is_empty(); }
  bool is_everything() const { return covers(kAllTimes); }
  // The shortest span that has all that they share.
  TimeSpan hull_within(TimeSpan span) const;

  // SQL: whether a column of that type lies in the set. It suits indexes and partition pruning, and
  // can be NULL instead of false.
  const char* contains_sql(const char* column, Oid type) const;
  // SQL: whether the span in the columns `earliest` and `latest` overlaps the set.
  const char* overlaps_sql() const;

 private:
  static constexpr int kMostSpans = 64;

  void join_with_next(int index);

  TimeSpan spans_[kMostSpans + 1];
  int count_ = 0;
};

}  // namespace hll::pg
