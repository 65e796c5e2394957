#include "core/estimate/overlap.h"

#include <cmath>
#include <new>

#include "core/estimate/exact_overlap.h"
#include "core/estimate/list_filter.h"
#include "core/estimate/sides.h"
#include "core/sketch/prefixes.h"

namespace hll {
namespace {

// Some of a question's sets.
class Sets {
 public:
  template <typename Test>
  Sets(Views all, Test test, Arena* scratch) : views(allocate<View>(scratch, all.count + 1)) {
    count = std::copy_if(all.data, all.data + all.count, views, test) - views;
  }
  // There is room for one.
  void add(const View& view) { views[count++] = view; }

  View* views;
  size_t count;
};

// Whether the lists can be compared item by item. Prefixes cannot where many would match by chance,
// as when a much coarser sketch has shortened them.
bool are_comparable(Views required, Views excluded, const Params& common) {
  if (!common.has_prefixes()) return true;
  const auto items = [](const View& view) { return view.kind == Kind::kList ? view.count : 0; };
  size_t most = 0;
  for (size_t i = 0; i < excluded.count; ++i) most += items(excluded.data[i]);
  for (size_t i = 0; i < required.count; ++i) most = std::max(most, items(required.data[i]));
  return most <= (size_t{1} << common.prefix_bits()) >> kUsualExtraBits;
}

// If any list has prefixes, all need the same ones.
void cut_to_common(const Sets& lists, const Params& common, Arena* scratch) {
  for (size_t i = 0; common.has_prefixes() && i < lists.count; ++i) {
    lists.views[i] = as_prefixes(lists.views[i], common, scratch);
  }
}

// As one list, however long.
View concatenated(const Sets& lists, const Params& params, Arena* scratch) {
  if (lists.count < 2) return lists.count == 0 ? View{} : lists.views[0];
  size_t bytes = 0;
  for (size_t i = 0; i < lists.count; ++i) bytes += lists.views[i].body.size;
  auto* items = allocate<uint8_t>(scratch, bytes);
  for (size_t i = 0, offset = 0; i < lists.count; offset += lists.views[i++].body.size) {
    std::memcpy(items + offset, lists.views[i].body.data, lists.views[i].body.size);
  }
  const size_t size = params.item_bytes();
  bytes = size * sort_items(params, items, bytes / size, scratch);
  return View::of_items(params, {items, bytes}, true);
}

ListFilter intersected(const Sets& lists, Arena* scratch) {
  std::sort(lists.views, lists.views + lists.count, [](const View& a, const View& b) {
    return a.count != b.count ? a.count < b.count
                              : std::memcmp(a.body.data, b.body.data, a.body.size) < 0;
  });
  ListFilter filter(lists.views[0], scratch);
  for (size_t i = 1; i < lists.count; ++i) filter.keep(lists.views[i]);
  return filter;
}

Status whole_set(const View& view, double confidence, Arena* scratch, Estimate* result) {
  Summary summary;
  HLL_TRY(summarize(view, scratch, &summary));
  result->value = std::round(estimate(summary));
  if (confidence != kNoBounds) result->bounds = bounds(summary, confidence);
  return {};
}

// The smallest set's count is an estimate too: capping at it would miss half of all subsets.
double highest_part(const Side* sides, size_t count, double confidence) {
  double highest = INFINITY;
  for (size_t i = 0; i < count; ++i) {
    highest = std::min(highest, bounds(sides[i].summary, confidence).upper);
  }
  return highest;
}

// With A the first of the sides and N the excluded set, the sum over every subset S of the other
// sides of -(-1)^|S| |A and (N or any of S)|. Each term is one fit, so the error scales with A.
Status sum_over_subsets(const Side* sides, size_t count, const Side* excluded, Spread* spread,
                        double* sum, double* everyone) {
  double most = sides->most;
  double in_excluded = 0;
  *sum = 0;
  for (unsigned subset = excluded == nullptr ? 1 : 0; subset < (1U << count) / 2; ++subset) {
    host::poll();
    const Side* members[kMostRequired];
    size_t size = 0;
    for (size_t i = 1; i < count; ++i) {
      if ((subset >> (i - 1) & 1U) != 0) members[size++] = &sides[i];
    }
    const size_t chosen = size;
    if (excluded != nullptr) members[size++] = excluded;
    Side any(sides->sketch.params(), sides->sketch.arena());
    if (size > 1) HLL_TRY(any.unite(members, size));

    const double sign = chosen % 2 == 1 ? 1 : -1;
    Pair pair;
    HLL_TRY(pair.fit(*sides, size > 1 ? any : *members[0], spread, JointFit::kShared, sign));
    any.sketch.clear();
    *sum += sign * pair.shared;
    *everyone = pair.everyone;
    if (chosen == 0) in_excluded = pair.shared;
    if (chosen == 1) most = std::min(most, pair.shared - in_excluded);
  }
  *sum = std::max(std::min(*sum, most), 0.0);
  return {};
}

Status fit_segment(const Sets& required, const Sets& excluded, const Params& common,
                   double confidence, Arena* scratch, Estimate* result) {
  auto* sides = allocate<Side>(scratch, required.count);
  for (size_t i = 0; i < required.count; ++i) {
    HLL_TRY((new (&sides[i]) Side(common, scratch))->load(&required.views[i], 1));
  }
  std::sort(sides, sides + required.count);
  Side unwanted(common, scratch);
  if (excluded.count > 0) HLL_TRY(unwanted.load(excluded.views, excluded.count));

  Spread* spread = confidence == kNoBounds ? nullptr
                                           : new (allocate<Spread>(scratch, 1))
                                                 Spread(common, scratch);
  double everyone = 0;
  if (required.count == 1) {
    Pair pair;
    HLL_TRY(pair.fit(*sides, unwanted, spread, JointFit::kOnlyA));
    result->value = pair.only_a;
    everyone = pair.everyone;
  } else {
    HLL_TRY(sum_over_subsets(sides, required.count, excluded.count > 0 ? &unwanted : nullptr,
                             spread, &result->value, &everyone));
  }
  if (spread != nullptr) {
    result->bounds = spread->around(result->value, everyone,
                                    highest_part(sides, required.count, confidence), confidence);
  }
  return {};
}

}  // namespace

Status segment(Views required, Views excluded, double confidence, Arena* scratch,
               Estimate* result) {
  *result = {};
  if (!std::all_of(required.data, required.data + required.count,
                   [](const View& view) { return view.has_content(); })) {
    return {};
  }
  if (has_only_sets(required) && has_only_sets(excluded)) {
    HLL_TRY(count_exactly(required, excluded, scratch, &result->value));
    result->bounds = {result->value, result->value};
    return {};
  }
  if (has_set(required) || has_set(excluded)) HLL_TRY(sketch_sets(&required, &excluded, scratch));
  Params common = required.data->params;
  HLL_TRY(lower_to_common(required.data, required.count, &common));
  HLL_TRY(lower_to_common(excluded.data, excluded.count, &common));
  const auto is_compared = [comparable = are_comparable(required, excluded, common)](
                               const View& view) { return comparable && view.kind == Kind::kList; };
  const auto is_fitted = [&](const View& view) { return view.has_content() && !is_compared(view); };
  const Sets lists(required, is_compared, scratch);
  const Sets excluded_lists(excluded, is_compared, scratch);
  Sets fitted(required, is_fitted, scratch);
  Sets fitted_out(excluded, is_fitted, scratch);
  double most = INFINITY;
  for (size_t i = 0; i < lists.count; ++i) {
    double count = 0;
    HLL_TRY(count_of(lists.views[i], scratch, &count));
    most = std::min(most, count);
  }
  cut_to_common(lists, common, scratch);
  cut_to_common(excluded_lists, common, scratch);
  const View unwanted = concatenated(excluded_lists, common, scratch);

  // Lists are compared item by item, as far as that goes.
  if (lists.count > 0) {
    ListFilter filter = intersected(lists, scratch);
    if (unwanted.has_content()) filter.remove(unwanted);
    if (!filter.left().has_content() || fitted.count + fitted_out.count == 0) {
      *result = filter.count(most, confidence);
      return {};
    }
    fitted.add(filter.left());
  } else if (unwanted.has_content()) {
    fitted_out.add(unwanted);
  }
  if (fitted.count + fitted_out.count == 1) {
    return whole_set(fitted.views[0], confidence, scratch, result);
  }
  return fit_segment(fitted, fitted_out, common, confidence, scratch, result);
}

Status overlap(const View& a, const View& b, double confidence, Arena* scratch, Overlap* result) {
  const View views[] = {a, b};
  if (has_set({views, 2}) && !has_only_sets({views, 2})) {
    Views both{views, 2};
    Views none{};
    HLL_TRY(sketch_sets(&both, &none, scratch));
    return overlap(both.data[0], both.data[1], confidence, scratch, result);
  }
  if (!a.has_content() || !b.has_content() || (a.kind <= Kind::kList && b.kind <= Kind::kList)) {
    Estimate shared{};
    HLL_TRY(segment({views, 2}, {}, confidence, scratch, &shared));
    HLL_TRY(count_of(a, scratch, &result->only_a));
    HLL_TRY(count_of(b, scratch, &result->only_b));
    *result = {result->only_a - shared.value, result->only_b - shared.value, shared.value,
               shared.bounds};
    return {};
  }
  // One fit gives all three parts.
  Params common = a.params;
  HLL_TRY(lower_to_common(views, 2, &common));
  Side sides[] = {{common, scratch}, {common, scratch}};
  for (size_t i = 0; i < 2; ++i) HLL_TRY(sides[i].load(&views[i], 1));
  Spread spread(common, scratch);
  Pair pair;
  HLL_TRY(pair.fit(sides[0], sides[1], &spread, JointFit::kShared));
  *result = {
      pair.only_a, pair.only_b, pair.shared,
      spread.around(pair.shared, pair.everyone, highest_part(sides, 2, confidence), confidence)};
  return {};
}

}  // namespace hll
