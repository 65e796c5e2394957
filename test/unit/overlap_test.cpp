#include <cmath>

#include "core/estimate/joint_fit.h"
#include "core/estimate/overlap.h"
#include "unit/testing.h"

namespace hll::test {
namespace {

struct Pair {
  Stored a;
  Stored b;
};

Pair draw_pair(Random& random, const Params& params, double a, double b, double shared) {
  const Stored both = simulate(random, params, shared);
  return {unite({both, simulate(random, params, a - shared)}),
          unite({both, simulate(random, params, b - shared)})};
}

Overlap overlap_of(const Stored& a, const Stored& b) {
  Arena arena;
  Overlap result{};
  require(overlap(view_of(a), view_of(b), 0.95, &arena, &result));
  return result;
}

double count_of(const Stored& stored) { return std::round(estimate(summary_of(stored))); }

TEST(JointFit, MatchesTheCheckValues) {
  const uint8_t a[] = {3, 1, 4, 2, 5, 2, 3, 6, 2, 1, 3, 4, 2, 0, 3, 2};
  const uint8_t b[] = {3, 2, 1, 2, 5, 4, 1, 2, 2, 3, 3, 1, 4, 1, 3, 1};
  const JointFit fit(caller(4, 5), a, b);
  const JointFit::Sizes peak = fit.maximize({10, 10, 10});
  EXPECT_NEAR(peak[JointFit::kOnlyA], 28.988, 0.02);
  EXPECT_NEAR(peak[JointFit::kOnlyB], 26.757, 0.02);
  EXPECT_NEAR(peak[JointFit::kShared], 16.784, 0.02);
  EXPECT_NEAR(fit.log_likelihood(peak), -53.513065, 1e-5);
}

struct Comparison {
  double a;
  double b;
  double share;
  double factor;  // By which the joint fit should beat inclusion-exclusion.
};

class ImprovementTest : public testing::TestWithParam<Comparison> {};

TEST_P(ImprovementTest, BeatsInclusionExclusion) {
  constexpr int kTrials = 500;
  const auto [a, b, share, factor] = GetParam();
  const double shared = share * b;
  Random random(5);
  double joint_squares = 0;
  double plain_squares = 0;
  int covered = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Pair pair = draw_pair(random, xxh3(), a, b, shared);
    const double count_a = count_of(pair.a);
    const double count_b = count_of(pair.b);
    const double plain = std::clamp(count_a + count_b - count_of(unite({pair.a, pair.b})), 0.0,
                                    std::min(count_a, count_b));
    const Overlap joint = overlap_of(pair.a, pair.b);
    plain_squares += std::pow(plain - shared, 2);
    joint_squares += std::pow(joint.shared - shared, 2);
    covered += joint.shared_bounds.lower <= shared && shared <= joint.shared_bounds.upper;
  }
  RecordProperty("improvement", std::to_string(std::sqrt(plain_squares / joint_squares)));
  // Inclusion-exclusion itself scores exactly 1, and must not pass.
  EXPECT_GT(std::sqrt(plain_squares / joint_squares), std::max(0.9 * factor, 1.0));
  EXPECT_GE(covered, 0.91 * kTrials);
}

constexpr Comparison kComparisons[] = {
    {1e6, 1e6, 0.01, 2.7}, {1e6, 1e6, 0.1, 2.2}, {1e6, 1e6, 0.5, 1.28}, {1e6, 1e6, 0.9, 1.01},
    {1e6, 1e5, 0.01, 2.7}, {1e6, 1e5, 0.1, 2.4}, {1e6, 1e5, 0.5, 1.58}, {1e6, 1e5, 0.9, 1.21},
    {1e6, 1e4, 0.01, 2.9}, {1e6, 1e4, 0.1, 2.0}, {1e6, 1e4, 0.5, 1.58}, {1e6, 1e4, 0.9, 1.31},
    {1e4, 1e4, 0.01, 2.4}, {1e4, 1e4, 0.1, 1.9}, {1e4, 1e4, 0.5, 1.25}, {1e4, 1e4, 0.9, 1.02}};
INSTANTIATE_TEST_SUITE_P(Simulation, ImprovementTest, testing::ValuesIn(kComparisons));

TEST(Overlap, StaysWithinItsSets) {
  constexpr double kSizes[] = {0, 1, 2, 30, 3000, 1e5, 1e10};
  Random random(6);
  for (const Params& params : {xxh3(4), xxh3(10), caller(6, 6, 0)}) {
    for (int i = 0; i < 7 * 7 * 7; ++i) {
      const double shared = kSizes[i % 7];
      const Pair pair =
          draw_pair(random, params, shared + kSizes[i / 7 % 7], shared + kSizes[i / 49], shared);
      const Overlap result = overlap_of(pair.a, pair.b);
      const auto within = [](double low, double x, double high) { return low <= x && x <= high; };
      EXPECT_PRED3(within, 0, result.only_a, count_of(pair.a));
      EXPECT_PRED3(within, 0, result.only_b, count_of(pair.b));
      EXPECT_PRED3(within, 0, result.shared, std::min(count_of(pair.a), count_of(pair.b)));
      EXPECT_PRED3(within, result.shared_bounds.lower, result.shared, result.shared_bounds.upper);
      EXPECT_TRUE(std::isfinite(result.shared_bounds.upper));

      const Overlap same = overlap_of(pair.a, pair.a);
      EXPECT_EQ(same.shared, count_of(pair.a));
      EXPECT_EQ(same.only_a + same.only_b, 0);
    }
  }
}

TEST(Overlap, IntervalCoversSubsets) {
  Random random(7);
  int covered = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const Pair pair = draw_pair(random, xxh3(10), 50000, 10000, 10000);
    const Interval interval = overlap_of(pair.a, pair.b).shared_bounds;
    covered += interval.lower <= 10000 && 10000 <= interval.upper;
  }
  EXPECT_GE(covered, 372);
}

TEST(Overlap, IntervalIsWideWhenTheOverlapIsLostInNoise) {
  Random random(8);
  const Pair pair = draw_pair(random, xxh3(), 1e10, 1000, 10);
  const Interval interval = overlap_of(pair.a, pair.b).shared_bounds;
  EXPECT_EQ(interval.lower, 0);
  EXPECT_EQ(interval.upper, 1000);
}

TEST(Overlap, CorrectsLongListsForCollisions) {
  Random random(9);
  // About 200 tokens match by accident.
  const Pair pair = draw_pair(random, xxh3(22), 200000, 200000, 1000);
  const Overlap result = overlap_of(pair.a, pair.b);
  EXPECT_NEAR(result.shared, 1000, 50);
  EXPECT_LT(result.shared_bounds.lower, result.shared - 15);
}

Estimate segment_of(const std::vector<Stored>& required, const std::vector<Stored>& excluded) {
  std::vector<View> views;
  for (const auto* sets : {&required, &excluded}) {
    for (const Stored& set : *sets) views.push_back(view_of(set));
  }
  Arena arena;
  Estimate result{};
  require(segment({views.data(), required.size()},
                  {views.data() + required.size(), excluded.size()}, 0.95, &arena, &result));
  return result;
}

struct Funnel {
  int required;
  double smallest;
  double others;    // The size of each other required set.
  double excluded;  // The size of the excluded set, or 0.
};

// `share` of the smallest set is in the segment. The rest of it fails one condition each, in equal
// parts.
void draw_funnel(Random& random, const Params& params, const Funnel& funnel, double share,
                 std::vector<Stored>* required, std::vector<Stored>* excluded) {
  const int conditions = funnel.required - 1 + (funnel.excluded > 0 ? 1 : 0);
  const double failing = std::floor(funnel.smallest * (1 - share) / conditions);
  std::vector<Stored> parts;
  parts.reserve(conditions + 1);
  for (int i = 0; i < conditions; ++i) parts.push_back(simulate(random, params, failing));
  parts.push_back(simulate(random, params, funnel.smallest * share));
  *required = {unite(parts)};
  for (int i = 0; i < funnel.required - 1; ++i) {
    std::vector<Stored> step = parts;
    step[i] = simulate(random, params, funnel.others - funnel.smallest + failing);
    required->push_back(unite(step));
  }
  if (funnel.excluded > 0) {
    *excluded = {
        unite({parts[conditions - 1], simulate(random, params, funnel.excluded - failing)})};
  }
}

class SegmentTest : public testing::TestWithParam<Funnel> {};

TEST_P(SegmentTest, IntervalsCoverTheTruth) {
  constexpr int kTrials = 300;
  Random random(10);
  for (const double share : {0.0, 0.02, 0.5, 0.98, 1.0}) {
    const double truth = GetParam().smallest * share;
    int covered = 0;
    double squares = 0;
    double widths = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      std::vector<Stored> required;
      std::vector<Stored> excluded;
      draw_funnel(random, xxh3(10), GetParam(), share, &required, &excluded);
      const Estimate result = segment_of(required, excluded);
      ASSERT_TRUE(0 <= result.bounds.lower && result.bounds.lower <= result.value &&
                  result.value <= result.bounds.upper);
      covered += result.bounds.lower <= truth && truth <= result.bounds.upper;
      squares += std::pow(result.value - truth, 2);
      widths += result.bounds.upper - result.bounds.lower;

      if (trial >= 10) continue;
      std::reverse(required.begin(), required.end());
      const Estimate reversed = segment_of(required, excluded);
      EXPECT_EQ(reversed.value, result.value);
      EXPECT_EQ(reversed.bounds.upper, result.bounds.upper);
    }
    EXPECT_GE(covered, 0.93 * kTrials) << "share " << share;
    // An interval of everything would cover too.
    if (share == 0.5) {
      EXPECT_LT(widths / kTrials, 9 * std::sqrt(squares / kTrials));
    }
  }
}

constexpr Funnel kFunnels[] = {
    {1, 1e4, 0, 1e4}, {1, 1e4, 0, 1e6}, {1, 100, 0, 1e4},   {2, 1e4, 1e4, 0},   {2, 1e4, 1e6, 0},
    {2, 100, 1e4, 0}, {3, 400, 800, 0}, {4, 3e4, 6e4, 1e5}, {4, 1e4, 1e6, 1e4}, {6, 1e5, 2e5, 0}};
INSTANTIATE_TEST_SUITE_P(Simulation, SegmentTest, testing::ValuesIn(kFunnels));

}  // namespace
}  // namespace hll::test
