// The values that a sample has missed resemble those that it has seen least often. Their counts are
// taken to be negative binomial, which covers even frequencies as well as a power law. If f(k)
// values come k times, the ratios r(k) = (k + 1) f(k + 1) / f(k) then lie on a line, (a + k) p, and
// t times as many further rows would bring f(1) (1 - (1 + p t)^-a) / (a p) new values. See Fisher,
// Corbet and Williams (1943), and Efron and Thisted (1976).
#include "core/estimate/sampled.h"

#include <algorithm>
#include <cmath>

namespace hll {
namespace {

// (1 - e^-x) / x
double saturation(double x) { return std::abs(x) < 1e-9 ? 1 : -std::expm1(-x) / x; }

}  // namespace

double distinct_in_table(const SampleCounts& sample, double share) {
  if (share >= 1 || sample.once == 0) return sample.distinct;
  const double further = 1 / share - 1;
  const double first_ratio = 2 * sample.twice / sample.once;

  // The slope p moves towards 0, which stands for even frequencies, by its own standard error.
  double slope = 0;
  if (sample.twice > 0) {
    const double error = 3 * std::sqrt(sample.thrice + 1) / sample.twice;
    const double measured = 3 * sample.thrice / sample.twice - first_ratio;
    slope = std::copysign(std::max(std::abs(measured) - error, 0.0), measured);
  }
  // At the least slope all values have the same number of rows. At the greatest, a is -0.9.
  slope = std::clamp(slope, -0.999 / further, 10 * first_ratio);

  const double reach = slope == 0 ? further : std::log1p(slope * further) / slope;
  const double unseen = sample.once * reach * saturation((first_ratio - slope) * reach);
  return sample.distinct + std::min(unseen, sample.once * further);
}

}  // namespace hll
