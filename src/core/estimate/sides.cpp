#include "core/estimate/sides.h"

#include <cmath>
#include <utility>

namespace hll {

Status lower_to_common(const View* views, size_t count, Params* common) {
  for (size_t i = 0; i < count; ++i) {
    if (!views[i].has_content()) continue;
    HLL_TRY(same_hash(*common, views[i].params));
    *common = coarsest(*common, views[i].params);
  }
  return {};
}

Status count_of(const View& view, Arena* scratch, double* count) {
  Summary summary;
  HLL_TRY(summarize(view, scratch, &summary));
  *count = std::round(estimate(summary));
  return {};
}

Status Side::load(const View* views, size_t view_count) {
  sketch.promote();
  for (size_t i = 0; i < view_count; ++i) {
    host::poll();
    HLL_TRY(sketch.absorb(views[i]));
    sketch.note_input(views[i].params.precision());
  }
  summary = Summary::of(sketch, sketch.arena());
  if (sketch.saturated()) {
    HLL_TRY(sketch.check_narrowing(sketch.arena()));
    return fail(Fault::kSaturated);
  }
  const bool is_one = view_count == 1;
  if (is_one && views->kind == Kind::kList) HLL_TRY(summarize(*views, sketch.arena(), &summary));
  count = estimate(summary);
  most = std::round(count);
  if (is_one && views->params.precision() != sketch.params().precision()) {
    HLL_TRY(count_of(*views, sketch.arena(), &most));
    most = std::min(most, std::round(count));
  }
  return {};
}

Status Side::unite(const Side* const* sides, size_t side_count) {
  double total = 0;
  for (size_t i = 0; i < side_count; ++i) {
    HLL_TRY(sketch.absorb(sides[i]->sketch.view()));
    total += sides[i]->count;
  }
  // The union can be saturated when no side is.
  count = std::min(estimate(Summary::of(sketch, sketch.arena())), total);
  most = std::round(count);
  return {};
}

bool Side::operator<(const Side& other) const {
  if (count != other.count) return count < other.count;
  const int order =
      std::memcmp(sketch.registers(), other.sketch.registers(), sketch.params().registers());
  return order != 0 ? order < 0 : most < other.most;
}

Spread::Spread(const Params& params, Arena* scratch)
    : registers_(params.registers()), sums_(allocate<float>(scratch, registers_)) {
  std::fill_n(sums_, registers_, 0.0F);
}

void Spread::add(const JointFit::Influence& influence, const Side& a, const Side& b, double sign) {
  const uint8_t* in_a = a.sketch.registers();
  const uint8_t* in_b = b.sketch.registers();
  const auto factor = static_cast<float>(sign);
  for (size_t i = 0; i < registers_; ++i) sums_[i] += factor * influence.of(in_a[i], in_b[i]);
}

Interval Spread::around(double value, double everyone, double highest, double confidence) const {
  double sum = 0;
  double squares = 0;
  for (size_t i = 0; i < registers_; ++i) {
    sum += sums_[i];
    squares += double{sums_[i]} * sums_[i];
  }
  const auto m = static_cast<double>(registers_);
  // The model lets the size itself vary as a Poisson count, but a real set's does not.
  const double variance = std::max(squares - sum * sum / m - value, 0.0);
  // About one item in this many shows in a register. A part that few or none show of has no
  // variance to go by, so it gets the score interval of a Poisson count of them.
  const double items_per_sign = 1 + everyone / (0.72 * m);
  const double z = normal_quantile(confidence);
  const double unseen = z * z * items_per_sign / 2;
  const double reach = unseen + std::sqrt(z * z * variance + unseen * unseen);
  return {std::max(std::floor(value - reach), 0.0),
          std::max(std::min(std::ceil(value + reach), highest), value)};
}

Status Pair::fit(const Side& a, const Side& b, Spread* spread, JointFit::Part part, double sign) {
  if (b < a) {
    HLL_TRY(fit(b, a, spread, part == JointFit::kOnlyA ? JointFit::kOnlyB : part, sign));
    std::swap(only_a, only_b);
    return {};
  }
  const Params& params = a.sketch.params();
  const double most_shared = std::min(a.most, b.most);
  *this = {a.most, b.most, 0, b.count};
  if (most_shared == 0) return {};

  Side both(params, a.sketch.arena());
  const Side* const sides[] = {&a, &b};
  HLL_TRY(both.unite(sides, 2));
  both.sketch.clear();
  everyone = both.count;
  JointFit::Sizes start{everyone - b.count, everyone - a.count, a.count + b.count - everyone};
  for (double& size : start) size = std::max({size, 1.0, 0.01 * most_shared});
  const JointFit joint(params, a.sketch.registers(), b.sketch.registers());
  const JointFit::Sizes peak = joint.maximize(start);

  const double bias = bias_factor(everyone, static_cast<double>(params.registers()));
  const auto whole = [&](JointFit::Part which, double most) {
    return std::min(std::round(joint.size_at(peak, which) / bias), most);
  };
  // A set that lies wholly inside the other is shared whole: its own count is the answer.
  const bool is_nested = !joint.shows(JointFit::kOnlyA) || !joint.shows(JointFit::kOnlyB);
  shared = is_nested ? most_shared : whole(JointFit::kShared, most_shared);
  const auto unshared = [&](const Side& side, JointFit::Part which) {
    if (!joint.shows(which)) return 0.0;
    return side.summary.is_list ? side.most - shared : whole(which, side.most);
  };
  only_a = unshared(a, JointFit::kOnlyA);
  only_b = unshared(b, JointFit::kOnlyB);
  if (spread != nullptr) spread->add(joint.influence(peak, part), a, b, sign);
  return {};
}

}  // namespace hll
