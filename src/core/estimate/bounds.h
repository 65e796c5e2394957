// Confidence intervals. Every `confidence` lies strictly between 0 and 1.
#pragma once

#include "core/estimate/estimate.h"

namespace hll {

struct Interval {
  double lower;
  double upper;
};

struct Estimate {
  double value;
  Interval bounds;
};

// For `confidence`, where a function can leave the bounds out.
constexpr double kNoBounds = 0;

// Whole numbers around the rounded estimate. A saturated sketch has an infinite upper bound.
Interval bounds(const Summary& summary, double confidence);

// How many standard deviations either way hold this share of a normal distribution.
double normal_quantile(double confidence);

// The central values that hold at least this share of a Poisson distribution.
Interval poisson_interval(double mean, double confidence);

}  // namespace hll
