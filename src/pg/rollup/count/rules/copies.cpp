#include "pg/rollup/count/rules/copies.h"

namespace hll::pg {

bool set_copies_apart(Period* period) {
  int64_t missing = 0;
  TimeSpan missing_times = kEmptySpan;
  for (const Group& group : period->groups) {
    missing += group.unseen.missing.events;
    if (group.unseen.missing.events > 0) missing_times.extend(group.unseen.missing.losable_span());
  }
  if (missing <= 0 || period->policy.is_timeless) return false;

  auto** first = period->new_array<Entry*>(period->entry_count);
  Entry** end = first;
  period->for_each_entry([&](Entry& entry) {
    if (entry.role == Entry::Role::kArrival && entry.kind == RowKind::kLive &&
        entry.is_captured() && !entry.is_outdated && entry.generation == 0 &&
        entry.span.overlaps(missing_times)) {
      *end++ = &entry;
    }
  });
  std::sort(first, end,
            [](const Entry* a, const Entry* b) { return a->transaction < b->transaction; });

  bool has_copies = false;
  for (Entry** next = first; first != end; first = next) {
    host::poll();
    int64_t inserted = 0;
    for (; next != end && (*next)->transaction == (*first)->transaction; ++next) {
      inserted += (*next)->events;
    }
    if (2 * inserted < missing) continue;
    has_copies = true;
    std::for_each(first, next, [&](Entry* entry) {
      entry->role = Entry::Role::kNone;
      entry->may_be_copy = true;
      period->add(&entry->group->unseen.brought, entry, 1);
    });
  }
  return has_copies;
}

}  // namespace hll::pg
