#include <utility>

#include "pg/rollup/count/rules/copies.h"
#include "pg/rollup/count/rules/missed_changes.h"
#include "pg/rollup/count/rules/replacement.h"

namespace hll::pg {
namespace {

Sum sum_of(const Period& period, Entry* entry, int sign) {
  Sum sum;
  period.add(&sum, entry, sign);
  sum.span = entry->span;
  return sum;
}

}  // namespace

MissedChanges::MissedChanges(Period* period, History* history)
    : period_(*period),
      history_(*history),
      may_be_reload_(period->policy.expects_reloads || period->policy.has_new_source),
      generations_(period->new_array<int64_t>(period->entry_count)) {
  compare();
  const auto is_old = [](const Entry& entry) { return entry.is_from_release_3_1; };
  if (period->has_group([&](const Group& group) { return group.has_entry(is_old); })) {
    is_from_release_3_1_ = true;
    doubt_rows_of_release_3_1();
  } else {
    has_brought_rows_ |= set_copies_apart(period);
    cancel_replacement(period, history);
  }

  int64_t total = 0;
  for (const Group& group : period->groups) total += group.unseen.missing.events;
  for (Group& group : period->groups) {
    if (total == 0) group.unseen.missing = {};
    has_losses_ |= group.unseen.missing.events > 0;
    has_gains_ |= group.unseen.missing.events < 0;
  }
  // Rows may have been updated from one group to another.
  may_be_reload_ |= has_losses_ && has_gains_;

  period->for_each_entry([&](const Entry& entry) {
    if (entry.is_outdated) last_outdated_moment_ = std::max(last_outdated_moment_, entry.moment);
  });
}

void MissedChanges::compare() {
  for (Group& group : period_.groups) {
    host::poll();
    auto& unseen = group.unseen;
    for (Entry& entry : group.entries) {
      if (!entry.is_compared || entry.missing_weight() == 0) continue;
      if (!entry.is_in_filled_leaf) {
        period_.add(&unseen.missing, &entry, entry.missing_weight());
      } else {
        period_.add(entry.leaf == LeafAge::kReattached ? &unseen.reattached : &unseen.brought,
                    &entry, -entry.missing_weight());
      }
    }
    for (Sum* apart : {&unseen.brought, &unseen.reattached}) {
      if (apart->events > 0) continue;
      period_.add(&unseen.missing, *apart, -1);
      *apart = {};
    }
    has_brought_rows_ |= unseen.brought.events > 0 || unseen.reattached.events > 0;
  }
}

// Release 3.1 did not record which of its events had left the table. Taking the table's rows from
// what it counted is right only if it counted all of those, which it did not after fill => false or
// while its trigger was disabled. A period shows that by a group in which the table has more, or
// other values. Each group that differs then keeps all that was counted as its other reading.
void MissedChanges::doubt_rows_of_release_3_1() {
  const auto has_uncounted_rows = [](const Group& group) {
    return group.unseen.missing.events < 0 || group.findings.lacks_values ||
           (group.unseen.missing.events == 0 && group.findings.is_unbalanced);
  };
  const bool is_doubtful = period_.has_group(has_uncounted_rows);
  // It counted no row of an inheritance child, so rows may have been moved there.
  const bool may_have_moved = !period_.has_group([](const Group& group) {
    return group.unseen.missing.events != group.unseen.brought.events ||
           group.findings.is_unbalanced;
  });
  for (Group& group : period_.groups) {
    Sum& missing = group.unseen.missing;
    Sum counted;
    for (const Sum::Term& term : missing.terms) {
      Entry* entry = term.entry;
      period_.add(entry->is_table() ? &group.claim.needed : &group.claim.source, entry,
                  entry->is_table() ? 1 : term.sign);
      if (entry->is_from_release_3_1 || entry->is_outdated) period_.add(&counted, entry, term.sign);
    }
    if (missing.events == 0 || may_have_moved) period_.add(&group.claim.balance, missing, 1);
    if (may_have_moved) period_.add(&group.claim.balance, group.unseen.brought, -1);
    if (is_doubtful || missing.events < 0) group.claim = {};
    if (is_doubtful && (missing.events != 0 || has_uncounted_rows(group)) && counted.events > 0) {
      history_.dispute(&group, &counted, false);
    } else if (!is_doubtful && may_have_moved && missing.events > 0) {
      history_.dispute(&group, &missing, false);
    }
    if (is_doubtful) missing = {};
  }
}

bool MissedChanges::starts_generation(const Entry& entry) {
  int64_t* end = generations_ + generation_count_;
  if (entry.generation == 0 || std::find(generations_, end, entry.generation) != end) return false;
  generations_[generation_count_++] = entry.generation;
  return true;
}

void MissedChanges::reach(Entry* entry) {
  if (starts_generation(*entry)) {
    lose_missing_events(false);
    // Rows that may be a reload are put after the last change that is known.
    if (entry->is_in_filled_leaf) {
      add_brought_rows(entry->moment);
    } else if (entry->moment > last_outdated_moment_) {
      add_gains(entry->moment);
    }
  }
  if (has_losses_ && entry->is_compared && changes_table(entry->kind) &&
      !entry->is_in_filled_leaf) {
    auto& unseen = entry->group->unseen;
    period_.add(&unseen.counted, entry, table_sign_of(entry->kind));
    if (entry->is_outdated) unseen.outdated_span.extend(entry->span);
  }
}

void MissedChanges::finish() {
  lose_missing_events(true);
  add_gains(kAfterAllChanges);
  add_brought_rows(kAfterAllChanges);
}

// A change takes as many of the missing events as had been written by then. Since it may have
// taken fewer, each later change adds the times of the rows that it may have taken instead.
void MissedChanges::lose_missing_events(bool is_last_chance) {
  if (!has_losses_) return;
  for (Group& group : period_.groups) {
    host::poll();
    Sum& missing = group.unseen.missing;
    Sum& counted = group.unseen.counted;
    const TimeSpan span = counted.losable_span();
    if (missing.events <= 0) {
      const TimeSpan times = std::exchange(group.unseen.outdated_span, kEmptySpan);
      if (group.unseen.has_lost && !times.is_empty()) history_.widen_loss(&group, times);
      counted = {};
      continue;
    }
    const bool can_lose = counted.events > 0 && !span.is_empty();
    const bool takes_all = is_last_chance || (can_lose && missing.events <= counted.events);
    if (!takes_all && !can_lose) continue;
    if (!takes_all) period_.add(&missing, counted, -1);
    Sum& lost = takes_all ? missing : counted;
    if (!span.is_empty()) lost.span = span;
    group.unseen.has_lost = true;
    group.unseen.outdated_span = kEmptySpan;
    period_.missed_losses += lost.events;
    period_.missed_span.extend(lost.span);
    history_.lose(&group, &lost, true);
  }
}

void MissedChanges::add_gains(int64_t moment) {
  if (!std::exchange(has_gains_, false) || !may_be_reload_) return;
  for (Group& group : period_.groups) {
    if (group.unseen.missing.events >= 0) continue;
    Sum gained = period_.gain_of(group);
    history_.arrive(&group, &gained, moment, false);
  }
}

void MissedChanges::add_brought_rows(int64_t moment) {
  if (!std::exchange(has_brought_rows_, false)) return;
  history_.end_run();
  // More than the history has cannot be what left.
  const bool is_back_as_it_left = !period_.has_group(
      [](const Group& group) { return group.unseen.reattached.events > group.history.events; });
  int64_t brought_events = 0;
  for (Group& group : period_.groups) {
    brought_events += group.unseen.brought.events;
    if (!is_back_as_it_left) {
      group.unseen.brought.take(&group.unseen.reattached);
    } else if (group.unseen.reattached.events > 0) {
      history_.take_back(&group, &group.unseen.reattached);
    }
  }
  for (Group& group : period_.groups) {
    for (const Sum::Term& term : group.unseen.brought.terms) {
      if (!may_be_reload_ && (term.entry->leaf == LeafAge::kNew || term.entry->may_be_copy)) {
        // With follow => '0', only if it takes the place of rows that have just gone. They are not
        // the same rows, unless others have gone too.
        if (!period_.policy.has_time_key || is_from_release_3_1_ ||
            !term.entry->span.overlaps(period_.missed_span)) {
          continue;
        }
        group.is_added |= period_.missed_losses <= brought_events;
      }
      Sum rows = sum_of(period_, term.entry, term.sign);
      history_.arrive(&group, &rows, moment, term.entry->may_be_copy);
    }
  }
}

}  // namespace hll::pg
