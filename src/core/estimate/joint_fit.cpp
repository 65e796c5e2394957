#include "core/estimate/joint_fit.h"

#include <cmath>

namespace hll {
namespace {

using Sizes = JointFit::Sizes;

// The chance that a set of this size reaches a register's level.
double reach(double size, double weight) { return -std::expm1(-size * weight); }

double weight_of(unsigned level, const Params& params) {
  return std::ldexp(1,
                    -static_cast<int>(std::min(level, params.last_exact_value()) + params.log2m));
}

double dot(const Sizes& u, const Sizes& v) { return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]; }

// The gradient of the log-chance that both sketches reach a level, from each part's chance.
Sizes slope_of_equal(const Sizes& chances, double weight) {
  const auto [fa, fb, fx] = chances;
  const double scale = weight * (1 - fx) / (fx + (1 - fx) * fa * fb);
  return {scale * (1 - fa) * fb, scale * (1 - fb) * fa, scale * (1 - fa * fb)};
}

// Solves matrix * x = right by Gaussian elimination.
Sizes solve(std::array<Sizes, 3> matrix, Sizes right) {
  for (size_t pivot = 0; pivot < 3; ++pivot) {
    for (size_t row = pivot + 1; row < 3; ++row) {
      const double factor = matrix[row][pivot] / matrix[pivot][pivot];
      for (size_t column = pivot; column < 3; ++column) {
        matrix[row][column] -= factor * matrix[pivot][column];
      }
      right[row] -= factor * right[pivot];
    }
  }
  Sizes solution{};
  for (size_t row = 3; row-- > 0;) {
    solution[row] = (right[row] - dot(matrix[row], solution)) / matrix[row][row];
  }
  return solution;
}

}  // namespace

JointFit::JointFit(const Params& params, const uint8_t* a, const uint8_t* b) : params_(params) {
  const unsigned q = params.last_exact_value();
  const auto top = static_cast<uint8_t>(q + 1);
  uint32_t pairs[kLevels][kLevels] = {};
  for (size_t i = 0; i < params.registers(); ++i) ++pairs[std::min(a[i], top)][std::min(b[i], top)];

  for (unsigned k = 0; k <= top; ++k) {
    Level level{weight_of(k, params), 0, 0, 0, 0, 0};
    level.equal = pairs[k][k];
    for (unsigned other = 0; other < k; ++other) {
      level.greater_a += pairs[k][other];
      level.greater_b += pairs[other][k];
    }
    for (unsigned other = k + 1; other <= top; ++other) {
      level.lesser_a += pairs[k][other];
      level.lesser_b += pairs[other][k];
    }
    const double in_a = level.lesser_a + level.greater_a + level.equal;
    const double in_b = level.lesser_b + level.greater_b + level.equal;
    if (k < top) {
      exposure_[kOnlyA] += level.weight * in_a;
      exposure_[kOnlyB] += level.weight * in_b;
      exposure_[kShared] += level.weight * (level.lesser_a + level.lesser_b + level.equal);
    }
    if (k > 0 && in_a + in_b > 0) levels_[level_count_++] = level;
  }
}

double JointFit::log_likelihood(const Sizes& sizes) const {
  double sum = -dot(sizes, exposure_);
  const auto add = [&](double count, double chance) {
    if (count > 0) sum += count * std::log(chance);
  };
  for (unsigned k = 0; k < level_count_; ++k) {
    const Level& level = levels_[k];
    const double fa = reach(sizes[kOnlyA], level.weight);
    const double fb = reach(sizes[kOnlyB], level.weight);
    const double fx = reach(sizes[kShared], level.weight);
    add(level.lesser_a, fx + (1 - fx) * fa);
    add(level.lesser_b, fx + (1 - fx) * fb);
    add(level.greater_a, fa);
    add(level.greater_b, fb);
    add(level.equal, fx + (1 - fx) * fa * fb);
  }
  return sum;
}

JointFit::Slopes JointFit::slopes(const Sizes& sizes) const {
  Slopes result{{-exposure_[0], -exposure_[1], -exposure_[2]}, {}, 0};
  const auto add = [&](const Sizes& direction, double slope, double bend) {
    for (size_t i = 0; i < 3; ++i) {
      result.gradient[i] += slope * direction[i];
      for (size_t j = 0; j < 3; ++j) result.curvature[i][j] += bend * direction[i] * direction[j];
    }
  };
  for (unsigned k = 0; k < level_count_; ++k) {
    const Level& level = levels_[k];
    const double w = level.weight;
    const double fa = reach(sizes[kOnlyA], w);
    const double fb = reach(sizes[kOnlyB], w);
    const double fx = reach(sizes[kShared], w);
    const auto add_reached = [&](double count, double chance, const Sizes& parts) {
      if (count == 0) return;
      const double u = w * (1 - chance) / chance;
      add(parts, count * u, count * u * (u + w));
    };
    add_reached(level.lesser_a, fx + (1 - fx) * fa, {1, 0, 1});
    add_reached(level.lesser_b, fx + (1 - fx) * fb, {0, 1, 1});
    add_reached(level.greater_a, fa, {1, 0, 0});
    add_reached(level.greater_b, fb, {0, 1, 0});
    if (level.equal == 0) continue;

    const Sizes d = slope_of_equal({fa, fb, fx}, w);
    add(d, level.equal, level.equal);
    add({1, 0, 1}, 0, level.equal * w * d[0]);
    add({0, 1, 1}, 0, level.equal * w * d[1]);
    add({0, 0, 1}, 0, level.equal * w * (d[2] - d[0] - d[1]));
    result.cross += level.equal * w * (d[2] - d[0] - d[1]);
  }
  return result;
}

Sizes JointFit::maximize(Sizes start) const {
  constexpr int kMostSteps = 100;
  constexpr int kMostHalvings = 40;
  Sizes sizes = start;
  double height = log_likelihood(sizes);
  for (int round = 0; round < kMostSteps; ++round) {
    Slopes at = slopes(sizes);
    // The extra curvature stops a size that is heading for zero from overshooting it.
    for (size_t i = 0; i < 3; ++i) {
      at.curvature[i][i] *= 1 + 1e-9;
      at.curvature[i][i] += std::max(-at.gradient[i], 0.0) / sizes[i];
    }
    const Sizes step = solve(at.curvature, at.gradient);
    // Written so that a NaN, from a direction without information, also ends the climb.
    if (!(dot(at.gradient, step) >= 1e-6)) break;

    bool moved = false;
    for (int halvings = 0; halvings < kMostHalvings && !moved; ++halvings) {
      Sizes next{};
      for (size_t i = 0; i < 3; ++i) {
        next[i] = std::max(sizes[i] + std::ldexp(step[i], -halvings), sizes[i] / 10);
      }
      const double next_height = log_likelihood(next);
      moved = next_height >= height;
      if (moved) {
        sizes = next;
        height = next_height;
      }
    }
    if (!moved) break;
  }
  return sizes;
}

bool JointFit::shows(Part part) const {
  return std::any_of(levels_, levels_ + level_count_, [=](const Level& level) {
    return (part == kOnlyA ? level.greater_a : level.greater_b) > 0;
  });
}

// A register's own gradient, times the inverse of the curvature.
JointFit::Influence JointFit::influence(const Sizes& peak, Part part) const {
  Influence result{{}, static_cast<uint8_t>(params_.last_exact_value() + 1)};
  Slopes at = slopes(peak);
  at.curvature[kOnlyA][kOnlyB] -= at.cross;
  at.curvature[kOnlyB][kOnlyA] -= at.cross;
  Sizes wanted{};
  wanted[part] = 1;
  // A size that no register speaks of is zero, and stays out of the inverse.
  for (const Part side : {kOnlyA, kOnlyB}) {
    if (shows(side)) continue;
    for (size_t i = 0; i < 3; ++i) at.curvature[side][i] = at.curvature[i][side] = 0;
    at.curvature[side][side] = 1;
    wanted[side] = 0;
  }
  const Sizes v = solve(at.curvature, wanted);
  if (!std::isfinite(v[0] + v[1] + v[2])) return result;

  // By level: what a register adds when it is the lower or the higher of its pair.
  double lower[2][kLevels];
  double higher[2][kLevels];
  for (unsigned k = 0; k <= result.top; ++k) {
    const double w = weight_of(k, params_);
    const double unreached = k < result.top ? w : 0;
    const auto slope = [=](double size) {
      return (k > 0 ? w / std::expm1(size * w) : 0) - unreached;
    };
    for (const Part side : {kOnlyA, kOnlyB}) {
      lower[side][k] = (v[side] + v[kShared]) * slope(peak[side] + peak[kShared]);
      higher[side][k] = v[side] * slope(peak[side]);
    }
    const Sizes d =
        k > 0 ? slope_of_equal({reach(peak[0], w), reach(peak[1], w), reach(peak[2], w)}, w)
              : Sizes{};
    result.by_values[k][k] = static_cast<float>(dot(v, d) - unreached * (v[0] + v[1] + v[2]));
    for (unsigned below = 0; below < k; ++below) {
      result.by_values[below][k] = static_cast<float>(lower[kOnlyA][below] + higher[kOnlyB][k]);
      result.by_values[k][below] = static_cast<float>(lower[kOnlyB][below] + higher[kOnlyA][k]);
    }
  }
  return result;
}

}  // namespace hll
