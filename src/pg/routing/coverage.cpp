#include <utility>

#include "pg/routing/coverage.h"
#include "pg/routing/reads.h"
#include "pg/support/scratch.h"

namespace hll::pg {
namespace {

void add_unusable_clusters(const Coverage& coverage, TimeSpan range, TimeSet* gaps) {
  const auto [first, end] = coverage.timeline->clusters_within(range);
  MemoryContext garbage = HLL_NEW_CONTEXT("hll chains");
  TimeSpan run = kEmptySpan;
  MemoryContext caller = MemoryContextSwitchTo(garbage);
  for (int i = first; i < end; ++i) {
    CHECK_FOR_INTERRUPTS();
    const TimeSpan span = coverage.timeline->cluster(i).span;
    if (coverage.can_use_one_row_for(span)) {
      gaps->add(std::exchange(run, kEmptySpan).intersection(range));
    } else {
      run.extend(span);
    }
    reset_if_large(garbage);
  }
  gaps->add(run.intersection(range));
  MemoryContextSwitchTo(caller);
  MemoryContextDelete(garbage);
}

// A gap that touches a cluster takes all of it. That can make the set join other gaps.
void close_gaps(const Timeline& timeline, TimeSpan range, TimeSet* gaps) {
  const auto [first, end] = timeline.clusters_within(range);
  for (bool has_grown = !gaps->is_empty(); has_grown;) {
    has_grown = false;
    for (int i = first; i < end; ++i) {
      CHECK_FOR_INTERRUPTS();
      const TimeSpan span = timeline.cluster(i).span.intersection(range);
      if (!gaps->overlaps(span) || gaps->covers(span)) continue;
      gaps->add(span);
      has_grown = true;
    }
  }
}

// Such a scan reads little more than the gaps, though it is priced as if they were scattered.
bool has_bitmap_scan(const Plan* plan) {
  for (; plan != nullptr; plan = outerPlan(plan)) {
    if (IsA(plan, BitmapHeapScan)) return true;
    if (!IsA(plan, Append)) continue;
    foreach_ptr (Plan, part, reinterpret_cast<const Append*>(plan)->appendplans) {
      if (has_bitmap_scan(part)) return true;
    }
  }
  return false;
}

// False if it is better to read only the table.
bool cover(const Route& route, TimeSpan range, Coverage* coverage) {
  const Timeline& timeline = *coverage->timeline;
  TimeSet* gaps = &coverage->gaps;
  foreach_ptr (Node, chain, route.chains) {
    coverage->chains = lappend(coverage->chains, TimeChain::unless_failing(chain));
    if (llast(coverage->chains) == nullptr) return false;
  }
  for (const TimeSpan span : timeline.doubt) gaps->add(span.intersection(range));
  add_unusable_clusters(*coverage, range, gaps);
  if (route.time == nullptr && !gaps->is_empty()) return false;
  close_gaps(timeline, range, gaps);
  const auto [first, end] = timeline.clusters_within(range);
  for (int i = first; i < end; ++i) {
    const Cluster& cluster = timeline.cluster(i);
    if (gaps->overlaps(cluster.span)) continue;
    coverage->clusters = lappend_int(coverage->clusters, i);
    coverage->rows += cluster.rows;
  }
  if (gaps->is_empty()) return true;
  coverage->gap_plan = plan_of_gaps(route, *gaps);
  // Its estimates are for scattered rows, and would have it compiled for a few thousand.
  coverage->gap_plan->jitFlags = 0;
  const Plan* plan = coverage->gap_plan->planTree;
  return coverage->rows == 0 || plan->total_cost <= route.cost_without || has_bitmap_scan(plan);
}

}  // namespace

Coverage Coverage::of(const Route& route, TimeSpan range, const Timeline* timeline) {
  Coverage coverage{};
  coverage.timeline = timeline;
  if (range.is_empty() || (timeline != nullptr && cover(route, range, &coverage))) return coverage;
  coverage = {};
  coverage.gaps.add(range);
  coverage.gap_plan = plan_of_gaps(route, coverage.gaps);
  return coverage;
}

bool Coverage::can_use_one_row_for(TimeSpan span) const {
  // A span does not tell an infinite date from a very late one.
  bool fits =
      span.latest == kNullTime || (span.earliest > kInfinitePast && span.latest < kInfiniteFuture);
  foreach_ptr (TimeChain, chain, chains) fits = fits && chain->is_constant_over(span);
  return fits;
}

}  // namespace hll::pg
