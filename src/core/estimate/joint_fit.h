// The joint maximum-likelihood fit of two sets of registers, after Ertl (2017).
#pragma once

#include <array>

#include "core/sketch/registers.h"

namespace hll {

class JointFit {
 public:
  // The sizes of A without B, B without A, and their intersection.
  enum Part : uint8_t { kOnlyA, kOnlyB, kShared };
  using Sizes = std::array<double, 3>;

  // Both arrays have the precision of `params`. Neither may be all zero or all capped.
  JointFit(const Params& params, const uint8_t* a, const uint8_t* b);

  double log_likelihood(const Sizes& sizes) const;

  // Climbs to the peak from any positive start.
  Sizes maximize(Sizes start) const;

  // The climb only approaches zero. This is 0 for a size too small to have changed any register.
  double size_at(const Sizes& peak, Part part) const {
    return peak[part] * exposure_[part] < 1e-3 ? 0 : peak[part];
  }

  // For kOnlyA and kOnlyB: whether any register is higher on that side. A subset's never is.
  bool shows(Part part) const;

  // How far one register moves a size at the peak, by its value in each sketch.
  struct Influence {
    float by_values[kLevels][kLevels];
    uint8_t top;

    float of(uint8_t a, uint8_t b) const { return by_values[std::min(a, top)][std::min(b, top)]; }
  };
  Influence influence(const Sizes& peak, Part part) const;

 private:
  // The registers whose value is one level: lower, higher or the same in the other sketch.
  struct Level {
    double weight;
    double lesser_a, lesser_b, greater_a, greater_b, equal;
  };
  using Matrix = std::array<Sizes, 3>;
  struct Slopes {
    Sizes gradient;
    // The negated Hessian, less `cross`, which is left out to keep it positive semidefinite.
    Matrix curvature;
    double cross;
  };

  Slopes slopes(const Sizes& sizes) const;

  Params params_;
  Level levels_[kLevels];
  unsigned level_count_ = 0;
  Sizes exposure_{};
};

}  // namespace hll
