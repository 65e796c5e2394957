#include "pg/rollup/count/rules/replacement.h"

namespace hll::pg {
namespace {

using Role = Entry::Role;

// The rows that the new ones may stand for.
struct Gone {
  bool missing;  // They left the table unseen.
  bool retired;  // A trigger saw them deleted, before the new ones came.
  bool stored;   // They were history already.
};
constexpr Gone kGoneUnseen{true, false, false};
constexpr Gone kJustDeleted{false, true, false};
constexpr Gone kAllHistory{true, true, true};

bool is_replacement(const Entry& entry) {
  return entry.kind == RowKind::kRefilled && entry.role == Role::kArrival && !entry.is_outdated;
}

// Whether it had updates or erasures. Its old sketches then hold values that the table rightly
// lacks.
bool has_corrections(const Group& group) {
  return group.has_entry(
      [](const Entry& entry) { return takes_from_table(entry.kind) && entry.role != Role::kLoss; });
}

// A new leaf can be truncated without a new stamp, so its rows count only if the table still has
// them or a trigger saw them go.
int64_t events_seen_later(const Group& group) {
  int64_t events = 0;
  for (const Entry& entry : group.entries) {
    if (entry.is_table() || takes_from_table(entry.kind)) events += entry.events;
  }
  return events;
}

class Replacement {
 public:
  Replacement(Period* period, History* history) : period_(*period), history_(*history) {
    for (const Group& group : period->groups) times_.extend(group.unseen.brought.span);
    period->for_each_entry([&](const Entry& entry) {
      if (is_replacement(entry)) times_.extend(entry.span);
      if (is_replacement(entry) || (entry.is_in_filled_leaf && !entry.is_table())) {
        first_moment_ = std::min(first_moment_, entry.moment);
      }
    });
  }

  void cancel() {
    // Where other rows may have been a reload, the order of all changes matters.
    bool has_other_arrivals = false;
    bool has_arrivals_after_change = false;
    period_.for_each_entry([&](const Entry& entry) {
      if (!is_earlier_arrival(entry)) return;
      has_other_arrivals = true;
      has_arrivals_after_change |= entry.generation != 0;
    });
    if (has_arrivals_after_change) return;
    for (const Gone gone : {kGoneUnseen, kJustDeleted, kAllHistory}) {
      if (has_replaced(gone)) {
        cancel_rows(gone);
        return;
      }
      if (has_other_arrivals) return;
    }
  }

 private:
  bool is_earlier_arrival(const Entry& entry) const {
    return period_.policy.expects_reloads && entry.role == Role::kArrival &&
           !is_replacement(entry) && entry.moment < first_moment_ && entry.span.overlaps(times_);
  }
  bool is_earlier_loss(const Entry& entry) const {
    return entry.role == Role::kLoss && entry.moment < first_moment_;
  }
  static bool has_whole_history(const Group& group) {
    return group.history.events > 0 && group.arrived.events == 0;
  }
  bool has_gained_from_new_source(const Group& group) const {
    return period_.policy.has_new_source && group.unseen.missing.events < 0;
  }

  Sum old_rows(const Group& group, Gone gone) const {
    Sum rows;
    if (gone.missing && group.unseen.missing.events > 0) {
      period_.add(&rows, group.unseen.missing, 1);
      if (!rows.losable_span().is_empty()) rows.span = rows.losable_span();
    }
    for (Entry& entry : group.entries) {
      if (gone.retired && is_earlier_loss(entry)) period_.add(&rows, &entry, 1);
    }
    if (gone.stored && has_whole_history(group)) period_.add(&rows, group.history, 1);
    return rows;
  }

  Sum new_rows(const Group& group) const {
    Sum rows;
    period_.add(&rows, group.unseen.brought, 1);
    if (has_gained_from_new_source(group)) period_.add(&rows, period_.gain_of(group), 1);
    for (Entry& entry : group.entries) {
      if (is_replacement(entry)) period_.add(&rows, &entry, 1);
    }
    return rows;
  }

  // Whether there are new rows, and in each group as many as have gone.
  bool has_replaced(Gone gone) const {
    int64_t total = 0;
    for (const Group& group : period_.groups) {
      host::poll();
      const Sum before = old_rows(group, gone);
      const Sum after = new_rows(group);
      if (before.events != after.events || after.events > events_seen_later(group) ||
          (after.events > 0 && !before.span.overlaps(after.span))) {
        return false;
      }
      total += after.events;
    }
    return total > 0;
  }

  // Without a time key, next month's partition or the next batch in a staging table can have the
  // same counts and values as the last. Only sums are likely to differ.
  bool is_doubtful() const {
    const Policy& policy = period_.policy;
    if (!policy.has_time_key &&
        (policy.has_new_source ? policy.has_only_counts : !policy.has_sums)) {
      return true;
    }
    if (policy.expects_reloads && policy.has_time_key) return false;
    return period_.has_group([](const Group& group) {
      return group.has_entry([](const Entry& entry) {
        return is_replacement(entry) && entry.leaf == LeafAge::kKnown;
      });
    });
  }

  void cancel_rows(Gone gone) {
    const bool must_dispute = is_doubtful();
    for (Group& group : period_.groups) {
      host::poll();
      Sum before = old_rows(group, gone);
      period_.add(&group.claim.balance, before, 1);
      period_.add(&group.claim.balance, new_rows(group), -1);
      if (!has_corrections(group)) period_.add(&group.claim.needed, before, 1);
      forget_rows(&group, gone);
      if (must_dispute && before.events > 0) history_.dispute(&group, &before, false);
    }
  }

  // Takes those of old_rows() and new_rows() out of the changes.
  void forget_rows(Group* group, Gone gone) {
    if ((gone.missing && group->unseen.missing.events > 0) || has_gained_from_new_source(*group)) {
      group->unseen.missing = {};
    }
    group->unseen.brought = {};
    for (Entry& entry : group->entries) {
      if (is_replacement(entry) || (gone.retired && is_earlier_loss(entry))) {
        entry.role = Role::kNone;
      }
    }
    if (gone.stored && has_whole_history(*group)) {
      Sum stored;
      period_.add(&stored, group->history, 1);
      history_.take_back(group, &stored);
    }
  }

  Period& period_;
  History& history_;
  TimeSpan times_ = kEmptySpan;              // Of the new rows.
  int64_t first_moment_ = kAfterAllChanges;  // At which any of them was written.
};

}  // namespace

void cancel_replacement(Period* period, History* history) {
  const auto has_other_sums = [](const Group& group) { return group.findings.is_unbalanced; };
  if (history->may_claim_values() && !period->has_group(has_other_sums)) {
    Replacement(period, history).cancel();
  }
}

}  // namespace hll::pg
