// Event times, and spans of them. This needs none of PostgreSQL's headers.
#pragma once

#include <algorithm>
#include <cstdint>

namespace hll::pg {

// Microseconds since 2000 in UTC, for a date, a timestamp and a timestamptz alike. NULL and the
// infinities have values just outside the range, so that nothing else needs a special case for
// them.
using Time = int64_t;
constexpr Time kInfinitePast = -211'813'488'000'000'001;
constexpr Time kNullTime = kInfinitePast - 1;
constexpr Time kInfiniteFuture = 9'223'371'331'200'000'000;
constexpr Time kOneDay = 86'400'000'000;

// The number of the stretch of that length in which a time lies, such as its day in UTC.
constexpr int64_t stretch_of(Time time, Time length) {
  return time / length - int64_t{time % length < 0};
}

// Both ends belong to it.
struct TimeSpan {
  Time earliest;
  Time latest;

  bool is_empty() const { return earliest > latest; }
  bool is_all() const { return earliest == kNullTime && latest == kInfiniteFuture; }
  double length() const { return is_empty() ? 0 : static_cast<double>(latest) - earliest; }
  bool overlaps(TimeSpan other) const { return !intersection(other).is_empty(); }
  bool covers(TimeSpan other) const { return earliest <= other.earliest && other.latest <= latest; }
  TimeSpan intersection(TimeSpan other) const {
    return {std::max(earliest, other.earliest), std::min(latest, other.latest)};
  }
  void extend(TimeSpan other) {
    *this = {std::min(earliest, other.earliest), std::max(latest, other.latest)};
  }
};

constexpr TimeSpan kAllTimes{kNullTime, kInfiniteFuture};
constexpr TimeSpan kEmptySpan{kInfiniteFuture, kNullTime};

}  // namespace hll::pg
