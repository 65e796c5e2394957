// Intersections and differences of stored sketches, none of which may be undefined. Results are
// whole numbers. No estimate is negative or above the count of a set that it is part of.
#pragma once

#include "core/estimate/bounds.h"

namespace hll {

struct Overlap {
  double only_a;
  double only_b;
  double shared;
  Interval shared_bounds;
};

// Each required set doubles the work.
constexpr size_t kMostRequired = 8;

// These leave their working memory in `scratch`.
Status overlap(const View& a, const View& b, double confidence, Arena* scratch, Overlap* result);

// The items in all of `required`, which are 1 to kMostRequired, and in none of `excluded`.
Status segment(Views required, Views excluded, double confidence, Arena* scratch, Estimate* result);

}  // namespace hll
