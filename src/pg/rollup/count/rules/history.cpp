#include <utility>

#include "pg/rollup/count/rules/history.h"

namespace hll::pg {
namespace {

// Arrivals are taken for a reload once they are this share of their period.
constexpr int64_t kReloadPercent = 1;
// Or once they are this many in one group, and half of what it lost.
constexpr int64_t kReloadEventsInGroup = 100;

void read_stored_row(const Period& period, Entry* entry) {
  Group& group = *entry->group;
  switch (entry->kind) {
    case RowKind::kHistory: period.add(&group.history, entry, 1); break;
    case RowKind::kSuspended: group.is_suspect = group.is_uncertain = true; [[fallthrough]];
    case RowKind::kReplaced: period.add(&group.replaced, entry, 1); break;
    case RowKind::kArrived: period.add(&group.arrived, entry, 1); break;
    case RowKind::kLate:
      group.late += entry->events;
      group.late_span.extend(entry->span);
      break;
    case RowKind::kSuspect: group.is_suspect = true; break;
    case RowKind::kUncertain: group.is_uncertain = true; break;
    case RowKind::kAdded: group.is_added = true; break;
    default: break;
  }
}

void forget_arrivals(Group* group) {
  group->replaced = group->arrived = {};
  group->late = 0;
  group->is_suspect = group->is_uncertain = group->is_added = false;
}

// Once a group has got back as many as it lost, those arrivals stand for all that history.
// Returns how many more there were.
int64_t match_history(Group* group) {
  const int64_t excess = group->arrived.events - group->history.events;
  if (excess < 0) return 0;
  if (group->history.events > 0) group->replaced.take(&group->history);
  group->history = group->arrived = {};
  return excess;
}

}  // namespace

History::History(Period* period)
    : period_(*period),
      may_claim_values_(period->policy.has_exact_values && !period->has_group([](const Group& g) {
        return g.findings.lacks_values;
      })) {
  period->for_each_entry([&](Entry& entry) {
    read_stored_row(*period, &entry);
    events_ += entry.live_weight() * entry.events;
  });
  for (const Bystanders& bystanders : period->bystanders) events_ += bystanders.events;
  for (const Group& group : period->groups) events_ += group.lost_events();
  recompute_totals();
  seen_span_ = span_;
}

void History::count_in(const Group& group, int sign) {
  matched_ += sign * group.matched_events();
  unmatched_ += sign * (group.history.events - group.arrived.events);
  late_ += sign * group.late;
  suspect_groups_ += sign * int{group.is_suspect};
  uncertain_groups_ += sign * int{group.is_uncertain};
}

template <typename Step>
void History::change(Group* group, Step step) {
  count_in(*group, -1);
  step();
  count_in(*group, 1);
  group->has_changed = true;
}

// Also keeps the late events within what the period has lost, so that later retention cannot make
// a reload of them.
void History::recompute_totals() {
  span_ = kEmptySpan;
  matched_ = unmatched_ = late_ = suspect_groups_ = uncertain_groups_ = 0;
  for (const Group& group : period_.groups) {
    host::poll();
    count_in(group, 1);
    span_.extend(group.history.span);
    span_.extend(group.replaced.span);
  }
  for (Group& group : period_.groups) {
    const int64_t excess = std::min(group.late, late_ - unmatched_);
    if (excess > 0) change(&group, [&] { group.late -= excess; });
  }
  has_dropped_ = false;
}

void History::lose(Group* group, Sum* rows, bool is_missed) {
  end_run();
  if (!is_missed) seen_span_.extend(rows->span);
  span_.extend(rows->span);
  events_ += rows->events;
  expected_losses_ -= rows->events;
  change(group, [&] { group->history.take(rows); });
}

void History::widen_loss(Group* group, TimeSpan times) {
  end_run();
  span_.extend(times);
  change(group, [&] { group->history.span.extend(times); });
}

void History::dispute(Group* group, Sum* rows, bool is_added) {
  end_run();
  span_.extend(rows->span);
  events_ += rows->events;
  change(group, [&] {
    group->replaced.take(rows);
    group->is_suspect = group->is_uncertain = true;
    group->is_added |= is_added;
  });
}

void History::take_back(Group* group, Sum* rows) {
  events_ -= rows->events;
  change(group, [&] {
    period_.add(&group->history, *rows, -1);
    match_history(group);
  });
  *rows = {};
  has_dropped_ = true;
}

void History::arrive(Group* group, Sum* rows, int64_t moment, bool is_doubtful) {
  if (has_dropped_) recompute_totals();
  run_growth_ += rows->events;
  if (period_.policy.is_timeless || !rows->span.overlaps(span_)) {
    *rows = {};
    return;
  }
  auto& run = group->run;
  if (run.first_moment == kAfterAllChanges) run.next = std::exchange(run_, group);
  run.first_moment = std::min({run.first_moment, moment, kAfterAllChanges - 1});
  if (rows->events > 0 && is_doubtful) {
    run.doubtful += rows->events;
  } else if (rows->events > 0 && !span_.covers(rows->span)) {
    run.straddling += rows->events;
    run.straddling_span.extend(rows->span);
  }
  run.rows.take(rows);
}

// A row that straddles an end of the history's span may have few of its events within it. Those
// that arrived there are no more than the table has, and no fewer than the rest of the table leaves
// room for. Returns that least number.
int64_t History::bound_by_table(Group* group) {
  auto& run = group->run;
  const int64_t certain = run.rows.events - run.straddling - run.doubtful;
  if (run.straddling == 0) return certain;
  for (const Time cut : {span_.earliest, span_.latest + 1}) {
    if (run.straddling_span.covers({cut - 1, cut})) period_.ask_for_cut(cut, run.straddling_span);
  }
  if (!period_.policy.has_exact_table || run.doubtful > 0) return certain;

  Sum inside;
  int64_t outside = 0;
  bool has_left_since = false;
  for (Entry& entry : group->entries) {
    const bool has_left = (takes_from_table(entry.kind) && entry.moment > run.first_moment) ||
                          (entry.is_outdated && entry.moment >= run.first_moment);
    if (!entry.is_table() && !has_left) continue;
    if (!span_.covers(entry.span) && entry.span.overlaps(run.straddling_span)) {
      outside += entry.events;
    }
    if (!entry.span.overlaps(span_)) continue;
    has_left_since |= has_left && entry.kind != RowKind::kOutdated;
    if (entry.is_table() && !entry.is_taken_for_arrivals) period_.add(&inside, &entry, 1);
  }
  if (!has_left_since && inside.events < run.rows.events) {
    for (const Sum::Term& term : inside.terms) term.entry->is_taken_for_arrivals = true;
    run.rows = inside;
  }
  return certain + std::max<int64_t>(run.straddling - outside, 0);
}

void History::count_as_late(Group* group, int64_t events, TimeSpan span) {
  events = std::min(events, unmatched_ - late_);
  if (events <= 0) return;
  change(group, [&] {
    group->late += events;
    group->late_span.extend(span);
  });
}

void History::count_arrivals(Group* group) {
  auto& run = group->run;
  if (group->history.events == 0) return;
  const int64_t matched = std::min(run.rows.events, group->history.events - group->arrived.events);
  change(group, [&] {
    group->is_uncertain |= run.certain < matched;
    group->arrived.take(&run.rows);
    run.unmatched = match_history(group);
  });
  if (2 * group->matched_events() < group->lost_events()) return;
  // Of a long period's missed losses, some may have come after these arrivals.
  const bool may_have_later_losses =
      period_.policy.is_longer_than_day && period_.missed_losses > 0 && group->history.events > 0;
  if (period_.policy.is_within_follow && !group->is_uncertain && !may_have_later_losses) {
    drop(group);
  } else if (group->matched_events() >= kReloadEventsInGroup) {
    change(group, [&] { group->is_suspect = true; });
  }
}

void History::end_run() {
  const int64_t growth = std::exchange(run_growth_, 0);
  Group* first = std::exchange(run_, nullptr);
  int64_t arrivals = 0;
  for (Group* group = first; group != nullptr; group = group->run.next) {
    host::poll();
    group->run.certain = bound_by_table(group);
    group->run.unmatched = group->run.rows.events;
    group->run.span = group->run.rows.span;
    arrivals += std::max<int64_t>(group->run.rows.events, 0);
  }
  // If the groups have gained more than the period, some rows have only changed their group. Which
  // are the true arrivals is then unknown, and only their number is kept.
  for (Group* group = first; group != nullptr && arrivals <= growth; group = group->run.next) {
    if (group->run.rows.events > 0) count_arrivals(group);
  }
  if (has_dropped_ || late_ > unmatched_) recompute_totals();
  int64_t left = growth;
  for (Group* group = first; group != nullptr;) {
    const int64_t events = std::clamp<int64_t>(group->run.unmatched, 0, std::max<int64_t>(left, 0));
    count_as_late(group, events, group->run.span);
    left -= events;
    group = std::exchange(group->run, {}).next;
  }
  if (first != nullptr) drop_if_all_is_back();
}

bool History::is_taken_for_reload() const {
  const int64_t arrivals = matched_ + late_;
  return arrivals > 0 &&
         (suspect_groups_ > 0 || 100 * arrivals >= kReloadPercent * (events_ + expected_losses_));
}

void History::drop_if_all_is_back() {
  const auto is_awaited = [](const Group& group) { return group.history.events > 0; };
  if (unmatched_ > 0 || uncertain_groups_ > 0 || !is_taken_for_reload() ||
      !period_.policy.has_time_key || !may_claim_values_ || period_.has_group(is_awaited)) {
    return;
  }
  for (Group& group : period_.groups) {
    period_.add(&group.claim.needed, group.replaced, 1);
    if (group.replaced.events > 0) drop(&group);
  }
  recompute_totals();
}

void History::drop(Group* group) {
  events_ -= group->lost_events();
  change(group, [&] {
    group->history = {};
    forget_arrivals(group);
  });
  has_dropped_ = true;
}

void History::apply_decision(Group* group, bool was_ambiguous) {
  switch (group->decision) {
    case Decision::kDropHistory: drop(group); break;
    case Decision::kKeepHistory:
      change(group, [&] {
        group->history.take(&group->replaced);
        forget_arrivals(group);
      });
      break;
    case Decision::kReloaded:
      // Elsewhere the view has added the arrivals, and that is what is accepted.
      if (!was_ambiguous) break;
      events_ -= group->matched_events();
      change(group, [&] {
        period_.add(&group->history, group->arrived, -1);
        forget_arrivals(group);
      });
      break;
    case Decision::kNone:
      // Settling other groups must not change this one's reading.
      if (was_ambiguous && group->matched_events() > 0) {
        change(group, [&] { group->is_suspect = true; });
      }
      break;
  }
}

void History::apply_decisions() {
  const bool was_ambiguous = is_taken_for_reload();
  // All has come back, but mostly in other groups, as after a key was added to the query.
  const bool has_changed_groups = late_ >= unmatched_ && late_ > matched_;
  for (Group& group : period_.groups) {
    if (was_ambiguous && has_changed_groups && group.decision == Decision::kReloaded) {
      group.decision = Decision::kDropHistory;
    }
    apply_decision(&group, was_ambiguous);
  }
  recompute_totals();
}

void History::finish() {
  end_run();
  recompute_totals();
  drop_if_all_is_back();
  if (period_.has_group([](const Group& group) { return group.decision != Decision::kNone; })) {
    apply_decisions();
  }
  period_.is_ambiguous = is_taken_for_reload();
  for (Group& group : period_.groups) {
    // A mark holds only for a group with arrivals. A change of query can put one on any group.
    if (!period_.is_ambiguous || group.matched_events() + group.late == 0) {
      group.is_suspect = false;
    }
    if (group.matched_events() == 0) group.is_uncertain = group.is_added = false;
  }
}

}  // namespace hll::pg
