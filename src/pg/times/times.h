// Event times, and sets of them.
#pragma once

#include <algorithm>

#include "pg/support/pg.h"

extern "C" {
#include "datatype/timestamp.h"
#include "nodes/primnodes.h"
}

namespace hll::pg {

// Microseconds since 2000 in UTC, for a date, a timestamp and a timestamptz alike. NULL and the
// infinities have values just outside the range, so that nothing else needs a special case for
// them.
using Time = int64;
constexpr Time kNullTime = MIN_TIMESTAMP - 2;
constexpr Time kInfinitePast = MIN_TIMESTAMP - 1;
constexpr Time kInfiniteFuture = END_TIMESTAMP;

// `type` is one of those three.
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

// Both ends belong to it.
struct TimeSpan {
  Time earliest;
  Time latest;

  bool is_empty() const { return earliest > latest; }
  bool is_all() const { return earliest == kNullTime && latest == kInfiniteFuture; }
  double length() const { return is_empty() ? 0 : static_cast<double>(latest) - earliest; }
  bool overlaps(TimeSpan other) const { return !intersection(other).is_empty(); }
  TimeSpan intersection(TimeSpan other) const {
    return {std::max(earliest, other.earliest), std::min(latest, other.latest)};
  }
  void extend(TimeSpan other) {
    *this = {std::min(earliest, other.earliest), std::max(latest, other.latest)};
  }
};

constexpr TimeSpan kAllTimes{kNullTime, kInfiniteFuture};
constexpr TimeSpan kEmptySpan{kInfiniteFuture, kNullTime};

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
