// Intersections and differences of stored sketches, none of which may be undefined.
#pragma once

#include "core/estimate/bounds.h"

namespace hll {

// Whole numbers. No estimate is negative or above the count of a set that it is part of.
struct Overlap {
  double only_a;
  double only_b;
  double shared;
  Interval shared_bounds;
};

// For `confidence`, where shared_bounds is not wanted.
constexpr double kNoBounds = 0;

// These leave their working memory in `scratch`.
Status overlap(const View& a, const View& b, double confidence, Arena* scratch, Overlap* result);
Status intersect_three(const View (&views)[3], Arena* scratch, double* shared);

}  // namespace hll
