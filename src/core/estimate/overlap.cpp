#include "core/estimate/overlap.h"

#include <cmath>

#include "core/estimate/joint_fit.h"

namespace hll {
namespace {

using Sizes = JointFit::Sizes;

// One input, as registers of the common precision.
struct Side {
  Sketch sketch;
  double count;     // At that precision, unless it was a list.
  double most;      // No part of it may exceed this, which is whole.
  Summary summary;  // Of the list, if it was one.
};

Status common_params(const View* views, size_t count, Params* common) {
  *common = views[0].params;
  for (size_t i = 1; i < count; ++i) {
    HLL_TRY(same_hash(*common, views[i].params));
    *common = coarsest(*common, views[i].params);
  }
  return {};
}

Status count_of(const View& view, Arena* scratch, double* count) {
  Summary summary;
  HLL_TRY(summarize(view, scratch, &summary));
  *count = estimate(summary);
  return {};
}

Status load(const View& view, Side* side) {
  Sketch& sketch = side->sketch;
  sketch.promote();
  HLL_TRY(sketch.absorb(view));
  side->summary = Summary::of(sketch, sketch.arena());
  if (sketch.saturated()) {
    sketch.note_input(view.params.precision());
    HLL_TRY(sketch.check_narrowing(sketch.arena()));
    return fail(Fault::kSaturated);
  }
  if (view.kind == Kind::kList) HLL_TRY(summarize(view, sketch.arena(), &side->summary));
  side->count = estimate(side->summary);
  double own = side->count;
  if (view.params.precision() != sketch.params().precision()) {
    HLL_TRY(count_of(view, sketch.arena(), &own));
  }
  side->most = std::round(std::min(own, side->count));
  return {};
}

Status unite(const Side& a, const Side& b, Side* both) {
  HLL_TRY(both->sketch.absorb(a.sketch.view()));
  HLL_TRY(both->sketch.absorb(b.sketch.view()));
  // The union can be saturated when neither side is.
  both->count = estimate(Summary::of(both->sketch, both->sketch.arena()));
  both->count = std::min(both->count, a.count + b.count);
  both->most = std::round(both->count);
  return {};
}

Side blank_side(const Params& params, Arena* scratch) {
  return {Sketch(scratch, params), 0, 0, {}};
}

// A subset's registers never exceed its superset's.
bool may_be_subset(const Side& a, const Side& b) {
  const uint8_t* registers = a.sketch.registers();
  return std::equal(registers, registers + a.sketch.params().registers(), b.sketch.registers(),
                    [](uint8_t in_a, uint8_t in_b) { return in_a <= in_b; });
}

Status fit_sides(const Side& a, const Side& b, double confidence, Overlap* result) {
  const Params& params = a.sketch.params();
  const double most_shared = std::min(a.most, b.most);
  *result = {a.most, b.most, 0, {0, 0}};
  if (most_shared == 0) return {};

  Side both = blank_side(params, a.sketch.arena());
  HLL_TRY(unite(a, b, &both));
  Sizes start{both.count - b.count, both.count - a.count, a.count + b.count - both.count};
  for (double& size : start) size = std::max({size, 1.0, 0.01 * most_shared});
  const JointFit fit(params, a.sketch.registers(), b.sketch.registers());
  const Sizes peak = fit.maximize(start);

  const double bias = bias_factor(both.count, static_cast<double>(params.registers()));
  const auto whole = [&](JointFit::Part part, double most) {
    return std::min(std::round(fit.size_at(peak, part) / bias), most);
  };
  const bool a_inside = may_be_subset(a, b);
  const bool b_inside = may_be_subset(b, a);
  // A set that lies wholly inside the other is shared whole: its own count is the answer.
  const double shared = a_inside || b_inside ? most_shared : whole(JointFit::kShared, most_shared);
  const auto unshared = [&](const Side& side, JointFit::Part part) {
    return side.summary.is_list ? side.most - shared : whole(part, side.most);
  };
  result->shared = shared;
  result->only_a = a_inside ? 0 : unshared(a, JointFit::kOnlyA);
  result->only_b = b_inside ? 0 : unshared(b, JointFit::kOnlyB);

  if (confidence != kNoBounds) {
    const double reach = normal_quantile(confidence) * std::sqrt(fit.shared_variance(peak));
    // The smaller set's count is an estimate too: capping at it would miss half of all subsets.
    const double highest =
        std::min(bounds(a.summary, confidence).upper, bounds(b.summary, confidence).upper);
    result->shared_bounds = {std::max(std::floor(result->shared - reach), 0.0),
                             std::min(std::ceil(result->shared + reach), highest)};
  }
  return {};
}

// The items that two sorted lists share, as a list.
View intersect_lists(const View& a, const View& b, Arena* scratch) {
  const size_t size = a.params.item_bytes();
  auto* shared = allocate<uint8_t>(scratch, std::min(a.body.size, b.body.size));
  size_t count = 0;
  with_item_type(a.params, [&](auto item) {
    using Item = decltype(item);
    for (size_t i = 0, j = 0; i < a.body.size && j < b.body.size;) {
      const auto key_a = Item::key(a.body.data + i);
      const auto key_b = Item::key(b.body.data + j);
      if (key_a == key_b) std::memcpy(shared + size * count++, a.body.data + i, size);
      i += key_a <= key_b ? size : 0;
      j += key_b <= key_a ? size : 0;
    }
  });
  return View::of_items(coarsest(a.params, b.params), {shared, size * count}, true);
}

// Exact, but for tokens that collide: those hide shared values, or make unshared ones match.
Overlap overlap_lists(const View& a, const View& b, double count_a, double count_b,
                      double confidence, Arena* scratch) {
  const size_t common = intersect_lists(a, b, scratch).count;
  const double hidden = hidden_items(a.params, common);
  const double accidental = collision_chance(a.params) * static_cast<double>(a.count - common) *
                            static_cast<double>(b.count - common);
  const auto possible = [&](double correction) {
    return std::clamp(static_cast<double>(common) + correction, 0.0, std::min(count_a, count_b));
  };
  const double shared = possible(std::round(hidden - accidental));
  const Interval more = poisson_interval(hidden, confidence);
  const Interval fewer = poisson_interval(accidental, confidence);
  return {count_a - shared,
          count_b - shared,
          shared,
          {std::min(possible(more.lower - fewer.upper), shared),
           std::max(possible(more.upper - fewer.lower), shared)}};
}

}  // namespace

Status overlap(const View& a, const View& b, double confidence, Arena* scratch, Overlap* result) {
  const View views[] = {a, b};
  Params common{};
  const bool any_empty = !a.has_content() || !b.has_content();
  if (!any_empty) HLL_TRY(common_params(views, 2, &common));

  if (any_empty || (a.kind == Kind::kList && b.kind == Kind::kList)) {
    double count_a = 0;
    double count_b = 0;
    HLL_TRY(count_of(a, scratch, &count_a));
    HLL_TRY(count_of(b, scratch, &count_b));
    *result = any_empty ? Overlap{std::round(count_a), std::round(count_b), 0, {0, 0}}
                        : overlap_lists(a, b, count_a, count_b, confidence, scratch);
    return {};
  }
  Side side_a = blank_side(common, scratch);
  Side side_b = blank_side(common, scratch);
  HLL_TRY(load(a, &side_a));
  HLL_TRY(load(b, &side_b));
  return fit_sides(side_a, side_b, confidence, result);
}

Status intersect_three(const View (&views)[3], Arena* scratch, double* shared) {
  *shared = 0;
  if (!views[0].has_content() || !views[1].has_content() || !views[2].has_content()) return {};
  Params common{};
  HLL_TRY(common_params(views, 3, &common));
  // Two lists intersect exactly, which leaves a pair.
  for (size_t i = 0; i < 3; ++i) {
    const View& next = views[(i + 1) % 3];
    if (views[i].kind != Kind::kList || next.kind != Kind::kList) continue;
    Overlap pair{};
    HLL_TRY(overlap(intersect_lists(views[i], next, scratch), views[(i + 2) % 3], kNoBounds,
                    scratch, &pair));
    *shared = pair.shared;
    return {};
  }

  const Side blank = blank_side(common, scratch);
  Side sides[] = {blank, blank, blank};
  for (size_t i = 0; i < 3; ++i) HLL_TRY(load(views[i], &sides[i]));
  std::swap(sides[0], *std::min_element(sides, sides + 3, [](const Side& x, const Side& y) {
              return x.count < y.count;
            }));
  Side rest = blank;
  HLL_TRY(unite(sides[1], sides[2], &rest));

  // With A the smallest: |A and B| + |A and C| - |A and (B or C)|.
  Overlap with_b{};
  Overlap with_c{};
  Overlap with_either{};
  HLL_TRY(fit_sides(sides[0], sides[1], kNoBounds, &with_b));
  HLL_TRY(fit_sides(sides[0], sides[2], kNoBounds, &with_c));
  HLL_TRY(fit_sides(sides[0], rest, kNoBounds, &with_either));
  *shared = std::clamp(with_b.shared + with_c.shared - with_either.shared, 0.0,
                       std::min(with_b.shared, with_c.shared));
  return {};
}

}  // namespace hll
