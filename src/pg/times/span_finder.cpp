#include "pg/times/span_finder.h"
#include "pg/support/guarded.h"
#include "pg/support/scratch.h"
#include "pg/times/time_chain.h"
#include "pg/times/zones.h"

namespace hll::pg {

SpanFinder::SpanFinder(const List* chains) {
  foreach_ptr (Node, chain, chains) chains_ = lappend(chains_, create<TimeChain>(chain));
}

bool SpanFinder::is_constant_over(TimeSpan span) const {
  foreach_ptr (TimeChain, chain, chains_) {
    if (!chain->is_constant_over(span)) return false;
  }
  return true;
}

Time SpanFinder::furthest(Time from, int direction) const {
  constexpr int kLongestBits = 45;  // Over a year.
  int64 reach = 0;
  for (int64 step = int64{1} << kLongestBits; step > 0; step /= 2) {
    const Time end = from + direction * (reach + step);
    if (is_constant_over({std::min(from, end), std::max(from, end)})) reach += step;
  }
  return from + direction * reach;
}

TimeSpan SpanFinder::guess(Time time) const {
  for (const TimeSpan pattern : patterns_) {
    if (pattern.is_empty()) break;
    const int64 length = pattern.latest - pattern.earliest + 1;
    const Time first = pattern.earliest + floor_to(time - pattern.earliest, length);
    if (is_constant_over({first, first + length - 1})) return {first, first + length - 1};
  }
  return kEmptySpan;
}

TimeSpan SpanFinder::search(Time time) {
  constexpr int64 kShortest = 1000;
  if (!is_constant_over({time, time + kShortest}) && !is_constant_over({time - kShortest, time})) {
    return kEmptySpan;
  }
  // Each half is constant, and they share the time.
  const TimeSpan span{furthest(time, -1), furthest(time, 1)};
  const int64 length = span.latest - span.earliest + 1;
  longest_ = std::max(longest_, length);
  // One that a change of the clocks has cut short is no pattern.
  if (length > longest_ / 2) {
    std::copy_backward(patterns_, patterns_ + kPatterns - 1, patterns_ + kPatterns);
    patterns_[0] = span;
  }
  return span;
}

TimeSpan SpanFinder::find(Time time) {
  credit_ -= kCostOfGuess;
  const TimeSpan guessed = guess(time);
  guess_failed_ = guessed.is_empty() && credit_ < kCostOfSearch - kCostOfGuess;
  if (!guessed.is_empty() || guess_failed_) return guessed;
  credit_ -= kCostOfSearch - kCostOfGuess;
  return search(time);
}

TimeSpan SpanFinder::span_around(Time time) {
  TimeSpan span = kEmptySpan;
  if (has_overflowed_ || !kOrdinaryTimes.overlaps({time, time})) {
    credit_ -= kCostOfSearch;
    return span;
  }
  with_scratch_memory([&] { has_overflowed_ = !try_arithmetic([&] { span = find(time); }); });
  return span;
}

}  // namespace hll::pg
