// Sketches as registers of a common precision, and the parts of two of them.
#pragma once

#include "core/estimate/bounds.h"
#include "core/estimate/joint_fit.h"

namespace hll {

struct Side {
  Sketch sketch;
  double count = 0;   // At the common precision, unless it was a list.
  double most = 0;    // No part of it may exceed this, which is whole.
  Summary summary{};  // Of the list, if it was one.

  Side(const Params& common, Arena* scratch) : sketch(scratch, common) {}

  // Makes this side the union of stored sketches.
  Status load(const View* views, size_t view_count);
  // Makes this side the union of other sides.
  Status unite(const Side* const* sides, size_t side_count);

  // By size, and then by content, so that no result depends on the order of its arguments.
  bool operator<(const Side& other) const;
};

// Lowers `common` to what all these views with content allow. Their hashes must be its own.
Status lower_to_common(const View* views, size_t count, Params* common);

// The whole number that hll_count gives.
Status count_of(const View& view, Arena* scratch, double* count);

// How a sum of fitted parts varies. Registers are independent, so that is the variance of what each
// adds to the sum.
class Spread {
 public:
  Spread(const Params& params, Arena* scratch);

  void add(const JointFit::Influence& influence, const Side& a, const Side& b, double sign);

  // `everyone` is the size of the union of all the sets.
  Interval around(double value, double everyone, double highest, double confidence) const;

 private:
  size_t registers_;
  float* sums_;
};

// Two sides, fitted together. Its sizes are whole numbers.
struct Pair {
  // Adds `part`, kOnlyA or kShared, with this sign to `spread`, unless that is null.
  Status fit(const Side& a, const Side& b, Spread* spread, JointFit::Part part, double sign = 1);

  double only_a = 0;
  double only_b = 0;
  double shared = 0;
  double everyone = 0;
};

}  // namespace hll
