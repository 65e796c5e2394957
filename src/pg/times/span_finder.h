// Finds spans of time over which some chains are all constant. A guess or a search proposes a span,
// and the chains prove it.
#pragma once

#include "pg/times/times.h"

namespace hll::pg {

class SpanFinder {
 public:
  // The chains must have no parameters.
  explicit SpanFinder(const List* chains);

  // The finder spends only a share of what evaluating each row would cost, in case spans have few
  // rows.
  void earn(int rows) { credit_ = std::min(credit_ + rows, kMostCredit); }
  bool can_afford_a_span() const {
    return credit_ >= (guess_failed_ ? kCostOfSearch : kCostOfGuess);
  }

  // Empty if it finds none. It raises no error for a time at which a chain overflows.
  TimeSpan span_around(Time time);
  // The length of the longest so far.
  int64 longest() const { return longest_; }

 private:
  static constexpr int kCostOfGuess = 16;
  static constexpr int kCostOfSearch = 512;
  static constexpr int kMostCredit = 256 * kCostOfSearch;
  static constexpr int kPatterns = 3;

  bool is_constant_over(TimeSpan span) const;
  Time furthest(Time from, int direction) const;
  TimeSpan guess(Time time) const;
  TimeSpan search(Time time);
  TimeSpan find(Time time);

  List* chains_ = NIL;
  int credit_ = 2 * kCostOfSearch;
  bool guess_failed_ = false;
  bool has_overflowed_ = false;
  int64 longest_ = 0;
  // The last spans that were searched for. Others mostly lie a multiple of their length away from
  // one of them: a day's differ in summer and in winter.
  TimeSpan patterns_[kPatterns] = {kEmptySpan, kEmptySpan, kEmptySpan};
};

}  // namespace hll::pg
