#include <utility>

#include "pg/routing/costs.h"
#include "pg/routing/reuse.h"
#include "pg/support/scratch.h"

namespace hll::pg {

const Timeline* Reuse::timeline_for(const Route& route, TimeSpan range) {
  const bool overlaps_last_run = std::exchange(last_range_, range).overlaps(range);
  gains_by_merging_ = false;
  if (range.is_empty()) return nullptr;
  if (runs_++ == 0) {
    in_context(context_, [&] {
      first_group_conditions_ = copy_of(route.group_conditions);
      first_bounds_ = copy_of(route.bounds);
    });
  } else if (equal(route.group_conditions, first_group_conditions_)) {
    if (shared_ == nullptr) share_if_it_pays(route);
    if (shared_ != nullptr && shared_range_.covers(range)) {
      gains_by_merging_ = overlaps_last_run;
      return shared_;
    }
  }
  const Timeline* own = Timeline::of(route, range, route.cost_without);
  spent_ += kLeastRouteCost + (own == nullptr ? 0 : cost_of_merging(own->row_count()));
  return own;
}

// Nothing tells how many runs will come. So the rows of all their times are found once that costs
// little more than the runs so far have. An attempt costs something too, so they get rarer.
void Reuse::share_if_it_pays(const Route& route) {
  if (spent_ < next_offer_) return;
  next_offer_ = 2 * spent_;
  shared_range_ = range_within(list_intersection(route.bounds, first_bounds_));
  in_context(context_, [&] { shared_ = Timeline::of(route, shared_range_, next_offer_); });
}

MergedRows* Reuse::merged_rows(const Route& route, TupleDesc shape) {
  if (!gains_by_merging_) return nullptr;
  if (merged_rows_ == nullptr) {
    in_context(context_, [&] { merged_rows_ = create<MergedRows>(route, *shared_, shape); });
  }
  return merged_rows_;
}

}  // namespace hll::pg
