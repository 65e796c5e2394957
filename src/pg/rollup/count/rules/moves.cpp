#include <tuple>
#include <utility>

#include "pg/rollup/count/rules/moves.h"

namespace hll::pg {
namespace {

using Role = Entry::Role;

bool is_captured_insertion(const Entry& entry) {
  return is_insertion(entry.kind) && entry.is_captured();
}

bool is_deletion(const Entry& entry) {
  return is_retirement(entry.kind) || entry.kind == RowKind::kCorrected;
}

Role plain_role_of(const Entry& entry) {
  if (is_captured_insertion(entry) || entry.is_new_slice) return Role::kArrival;
  if (is_retirement(entry.kind)) return Role::kLoss;
  const bool is_back = entry.kind == RowKind::kReturned || entry.kind == RowKind::kReclaimed;
  return is_back ? Role::kReturn : Role::kNone;
}

// What one transaction has inserted and deleted on one day, by group and then by moment.
class Exchange {
 public:
  Exchange(Period* period, Entry** first, Entry** end)
      : period_(*period), first_(first), end_(end) {
    for (const Entry* entry : *this) {
      if (is_deletion(*entry)) latest_deleted_ = std::max(latest_deleted_, entry->span.latest);
      last_moment_ = std::max(last_moment_, entry->moment);
    }
  }

  Entry** begin() const { return first_; }
  Entry** end() const { return end_; }

  void judge() {
    if (events_where(is_deletion) == 0 || events_where(is_captured_insertion) == 0) return;
    const Policy& policy = period_.policy;
    const bool trusts_count = policy.has_time_key && policy.expects_reloads;
    if (!trusts_count) cancel_rows_put_back();
    const bool is_update = has_replaced_deleted_events();
    if (is_update && trusts_count) {
      take_for_update();
    } else if (is_update && !policy.expects_reloads) {
      for (Entry* entry : *this) {
        if (entry->kind == RowKind::kRetired && is_open(*entry)) entry->role = Role::kDisputedLoss;
      }
    } else if (events_where([](const Entry& each) { return each.kind == RowKind::kWithdrawn; }) ==
               0) {
      // It is no update. Its insertions go after its deletions, to be judged against that loss.
      for (Entry* entry : *this) {
        if (entry->role == Role::kArrival) entry->moment = last_moment_ + 1;
      }
    }
  }

 private:
  // Whether it has not been cancelled.
  static bool is_open(const Entry& entry) {
    return entry.role != Role::kNone || entry.kind == RowKind::kCorrected;
  }

  template <typename Test>
  int64_t events_where(Test test) const {
    int64_t events = 0;
    for (const Entry* entry : *this) events += is_open(*entry) && test(*entry) ? entry->events : 0;
    return events;
  }

  // In each group, the checksums show whether the very rows that were deleted are back. The
  // transaction may go on to write others.
  void cancel_rows_put_back() {
    const auto takes_part = [&](const Entry& entry) {
      return entry.checksum.has_value() && entry.span.earliest <= latest_deleted_;
    };
    Entry** open = first_;
    int64_t events = 0;
    uint64_t checksum = 0;
    for (Entry** entry = first_; entry != end_; ++entry) {
      if ((*entry)->group != (*open)->group) {
        open = entry;
        events = 0;
        checksum = 0;
      }
      if (!takes_part(**entry)) continue;
      const int sign = table_sign_of((*entry)->kind);
      events += sign * (*entry)->events;
      checksum += sign * static_cast<uint64_t>(*(*entry)->checksum);
      if (events != 0 || checksum != 0) continue;
      for (; open != entry; ++open) {
        if (takes_part(**open)) (*open)->role = Role::kNone;
      }
      (*entry)->role = Role::kNone;
    }
  }

  // Whether it leaves at least half as many new events, at no later times, as it has deleted of
  // older transactions'. Where that cannot be told, it has not.
  bool has_replaced_deleted_events() {
    const auto is_withdrawn = [](const Entry& entry) { return entry.kind == RowKind::kWithdrawn; };
    const int64_t deleted = events_where(
        [&](const Entry& entry) { return is_deletion(entry) && !is_withdrawn(entry); });
    if (deleted == 0) return false;
    int64_t left = -events_where(is_withdrawn);
    int64_t straddling = 0;
    TimeSpan later = kEmptySpan;
    for (const Entry* entry : *this) {
      if (entry->role != Role::kArrival || entry->span.earliest > latest_deleted_) continue;
      left += entry->events;
      if (entry->span.latest <= latest_deleted_) continue;
      straddling += entry->events;
      later.extend({latest_deleted_ + 1, entry->span.latest});
    }
    if (2 * left < deleted) return false;
    if (2 * (left - straddling) >= deleted) return true;
    period_.ask_for_cut(later.earliest, later);
    return period_.policy.has_exact_table && 2 * (left - most_events_within(later)) >= deleted;
  }

  // The most that the table can have had at those times when the transaction ended.
  int64_t most_events_within(TimeSpan times) const {
    int64_t events = 0;
    period_.for_each_entry([&](const Entry& entry) {
      if (!entry.span.overlaps(times)) return;
      const bool has_left_since = takes_from_table(entry.kind) && entry.moment > last_moment_;
      const bool may_have_left_unseen = entry.is_outdated && adds_to_table(entry.kind);
      if (entry.is_table() || has_left_since || may_have_left_unseen) events += entry.events;
    });
    for (const Bystanders& bystanders : period_.bystanders) {
      if (bystanders.span.overlaps(times)) events += bystanders.events;
    }
    return events;
  }

  // Only as many new events as it deleted are updates. Any more may be a reload of older history.
  void take_for_update() {
    const auto takes_part = [&](const Entry& entry) {
      return entry.kind != RowKind::kWithdrawn && entry.span.earliest <= latest_deleted_;
    };
    int64_t growth = 0;
    int64_t last_insertion = kBeforeAllChanges;
    for (const Entry* entry : *this) {
      if (!takes_part(*entry)) continue;
      growth += table_sign_of(entry->kind) * entry->events;
      if (!is_deletion(*entry)) last_insertion = std::max(last_insertion, entry->moment);
    }
    for (Entry* entry : *this) {
      if (!takes_part(*entry)) continue;
      const Role role = is_deletion(*entry) ? Role::kOffset : Role::kArrival;
      entry->role = growth > 0 ? role : Role::kNone;
      entry->moment = last_insertion;
    }
  }

  Period& period_;
  Entry** first_;
  Entry** end_;
  Time latest_deleted_ = kNullTime;
  int64_t last_moment_ = kBeforeAllChanges;
};

}  // namespace

void assign_roles(Period* period) {
  auto** first = period->new_array<Entry*>(period->entry_count);
  Entry** end = first;
  period->for_each_entry([&](Entry& entry) {
    entry.role = plain_role_of(entry);
    if (is_captured_insertion(entry) || is_deletion(entry)) *end++ = &entry;
  });
  const auto exchange_of = [&](const Entry* entry) {
    const bool by_day = period->policy.is_longer_than_day;
    return std::pair{entry->transaction, by_day ? stretch_of(entry->span.earliest, kOneDay) : 0};
  };
  std::sort(first, end, [&](const Entry* a, const Entry* b) {
    return std::tuple{exchange_of(a), reinterpret_cast<uintptr_t>(a->group), a->moment} <
           std::tuple{exchange_of(b), reinterpret_cast<uintptr_t>(b->group), b->moment};
  });
  for (Entry** next = first; first != end; first = next) {
    host::poll();
    while (next != end && exchange_of(*next) == exchange_of(*first)) ++next;
    Exchange(period, first, next).judge();
  }
}

}  // namespace hll::pg
