#include <array>
#include <cmath>
#include <map>

#include "core/estimate/bounds.h"
#include "unit/testing.h"

namespace hll::test {
namespace {

// Calls visit(count, summary) at each of the ascending counts, for one growing set while that is
// quick, and for drawn registers beyond.
template <typename Visitor>
void grow(Random& random, const Params& params, const std::vector<double>& counts, Visitor visit) {
  Arena arena;
  Sketch sketch(&arena, params);
  int64_t added = 0;
  for (const double count : counts) {
    if (count <= std::max(8.0 * static_cast<double>(params.registers()), 20000.0)) {
      add_random(&sketch, random, std::llround(count) - added);
      added = std::llround(count);
      visit(count, Summary::of(sketch, &arena));
    } else {
      visit(count, draw_summary(random, params, count));
    }
  }
}

TEST(Estimate, MatchesTheCheckValues) {
  EXPECT_NEAR(sigma(0.5), 0.8907470740377903, 1e-15);
  EXPECT_NEAR(tau(0.5), 0.1499294958640881, 1e-15);
  const Summary small{caller(4, 2), false, 0, {{4, 5, 3, 4}}};
  EXPECT_NEAR(ertl_estimate(small), 21.2368417721696, 1e-12);
  EXPECT_NEAR(estimate(small), 20.2996618934866, 1e-12);
  const Summary one{caller(), false, 0, {{2047, 1}}};
  EXPECT_NEAR(ertl_estimate(one), 1.0002378270382983, 1e-14);
  EXPECT_EQ(estimate(one), 1);
  EXPECT_DOUBLE_EQ(estimate(one, Estimator::kClassic), 1.0002442201269182);
  EXPECT_DOUBLE_EQ(estimate(small, Estimator::kLinearCounting), 16 * std::log(4.0));
  EXPECT_DOUBLE_EQ(estimate(small, Estimator::kLogLog), 0.39701 * 16 * std::exp2(23.0 / 16));
}

TEST(Estimate, HasSmallErrorAndNoBiasAtEveryCount) {
  constexpr int kTrials = 1500;
  const std::vector<double> counts = {1,     10,    300,    1792, 1793, 4000, 16384, 32768, 40960,
                                      49152, 80000, 130000, 1e7,  1e8,  1e9,  1e10,  1e11,  1e12};
  Random random(4);
  std::map<double, std::pair<double, double>> sums;
  for (int trial = 0; trial < kTrials; ++trial) {
    grow(random, xxh3(), counts, [&](double count, const Summary& summary) {
      const double error = estimate(summary) / count - 1;
      sums[count].first += error;
      sums[count].second += error * error;
    });
  }
  for (const auto& [count, sum] : sums) {
    EXPECT_LT(std::abs(sum.first / kTrials), 0.001) << count;
    EXPECT_LE(std::sqrt(sum.second / kTrials), 0.0085) << count;
  }
}

TEST(Estimate, IsNeverNanOrNegative) {
  for (const Params& params : varied_params()) {
    for (unsigned value = 0; value <= params.max_value(); ++value) {
      const Summary summary = summary_of(from_registers(params, Stored(params.registers(), value)));
      for (int estimator = 0; estimator < 4; ++estimator) {
        EXPECT_GE(estimate(summary, static_cast<Estimator>(estimator)), 0);
      }
      EXPECT_EQ(std::isinf(estimate(summary)), value > params.last_exact_value());
      const Interval interval = bounds(summary, 0.95);
      EXPECT_TRUE(std::isfinite(interval.lower));
      EXPECT_LE(interval.lower, std::round(estimate(summary)));
      EXPECT_GE(interval.upper, estimate(summary));
    }
  }
}

TEST(Bounds, QuantilesMatchTheTables) {
  EXPECT_NEAR(normal_quantile(0.95), 1.959963984540054, 1e-12);
  EXPECT_NEAR(normal_quantile(0.99), 2.575829303548901, 1e-12);
  EXPECT_NEAR(normal_quantile(1e-300), 0, 1e-12);
  EXPECT_NEAR(normal_quantile(1 - 0x1p-53), 8.29236, 1e-4);
  EXPECT_EQ(poisson_interval(10, 0.95).lower, 4);
  EXPECT_EQ(poisson_interval(10, 0.95).upper, 17);
  EXPECT_EQ(poisson_interval(0, 1 - 0x1p-53).upper, 0);
}

// Checks the coverage at each count.
void expect_coverage(const Params& params, std::vector<double> counts, int trials) {
  std::sort(counts.begin(), counts.end());
  counts.erase(std::unique(counts.begin(), counts.end()), counts.end());
  Random random(params.precision().code());
  std::map<double, std::array<int, 2>> hits;
  for (int trial = 0; trial < trials; ++trial) {
    grow(random, params, counts, [&](double count, const Summary& summary) {
      for (const size_t i : {0, 1}) {
        const Interval interval = bounds(summary, i == 0 ? 0.95 : 0.99);
        hits[count][i] += interval.lower <= count && count <= interval.upper;
      }
    });
  }
  for (const auto& [count, hit] : hits) {
    EXPECT_GE(hit[0], 0.94 * trials) << "log2m " << +params.log2m << ", count " << count;
    EXPECT_GE(hit[1], 0.985 * trials) << "log2m " << +params.log2m << ", count " << count;
  }
}

TEST(Bounds, CoverTheTruth) {
  for (const unsigned log2m : {4, 6, 8, 11, 14, 16}) {
    const double m = std::ldexp(1, static_cast<int>(log2m));
    // Without a list, and with counts up to where most registers are capped.
    const double range = std::ldexp(m, 30);
    expect_coverage(caller(log2m, 5, 0),
                    {10, 100, 1000, std::min(2.5 * m, 5000.0), 1e9, range, 3 * range}, 5000);
  }
}

TEST(Bounds, CoverTheTruthInFormat2Registers) {
  for (const unsigned log2m : {4, 8, 11, 14}) {
    const double m = std::ldexp(1, static_cast<int>(log2m));
    const auto just_past_the_list = static_cast<double>(xxh3(log2m).list_limit() + 1);
    expect_coverage(xxh3(log2m), {just_past_the_list, m / 2, 2.5 * m, 1e9, 1e15}, 5000);
  }
}

// Tokens can collide, so a long list is not quite exact.
TEST(Bounds, CoverTheTruthInLists) { expect_coverage(xxh3(16), {10, 3000, 7000}, 3000); }

}  // namespace
}  // namespace hll::test
