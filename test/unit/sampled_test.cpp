#include <cmath>
#include <functional>
#include <random>

#include "core/estimate/sampled.h"
#include "unit/testing.h"

namespace hll::test {
namespace {

constexpr int kValues = 30'000;

// The estimate over the truth, for a table in which value i has rows_of(i) rows.
double error_for(int values, double share, const std::function<int(int)>& rows_of) {
  std::mt19937_64 random(values);
  SampleCounts counts{};
  for (int i = 0; i < values; ++i) {
    const int sampled = std::binomial_distribution<int>(rows_of(i), share)(random);
    counts.once += int{sampled == 1};
    counts.twice += int{sampled == 2};
    counts.thrice += int{sampled == 3};
    counts.distinct += int{sampled > 0};
  }
  return distinct_in_table(counts, share) / values;
}

TEST(Sampled, FindsEvenAndUnevenFrequencies) {
  const std::function<int(int)> tables[] = {
      [](int /*value*/) { return 1; },
      [](int /*value*/) { return 10; },
      [](int /*value*/) { return 5000; },
      [](int value) { return 1 + value % 40; },
  };
  for (const double share : {0.01, 0.1, 0.5}) {
    for (const auto& rows_of : tables) {
      EXPECT_LT(std::abs(std::log(error_for(kValues, share, rows_of))), std::log(1.5))
          << "share " << share << ", table " << &rows_of - tables;
    }
  }
}

// The rarest values have ten rows. A thin sample cannot see that the tail ends there.
TEST(Sampled, FollowsAPowerLaw) {
  const auto rows_of = [](int value) { return 10 * kValues / (value + 1); };
  EXPECT_LT(std::abs(std::log(error_for(kValues, 0.1, rows_of))), std::log(1.5));
  EXPECT_LT(std::abs(std::log(error_for(kValues, 0.01, rows_of))), std::log(3));
}

TEST(Sampled, IsExactForAWholeOrEmptySample) {
  EXPECT_EQ(distinct_in_table({5, 3, 1, 20}, 1), 20);
  EXPECT_EQ(distinct_in_table({}, 0.01), 0);
}

}  // namespace
}  // namespace hll::test
