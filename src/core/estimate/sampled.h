// How many distinct values a table has, judging by a random share of its rows.
#pragma once

namespace hll {

// How many of the sample's values come in it once, twice and three times, and how many there are.
struct SampleCounts {
  double once;
  double twice;
  double thrice;
  double distinct;
};

// Each row has come into the sample by itself, with the chance `share`.
double distinct_in_table(const SampleCounts& sample, double share);

}  // namespace hll
