// The period's changes are gone through in the order of their moments, so that the verdict does not
// depend on how often the roll-up was refreshed in between.
#include <utility>

#include "pg/rollup/count/rules/judge.h"
#include "pg/rollup/count/rules/missed_changes.h"
#include "pg/rollup/count/rules/moves.h"

namespace hll::pg {
namespace {

void tell_history(const Period& period, Entry* entry, History* history) {
  using Role = Entry::Role;
  const bool arrives = entry->role == Role::kArrival || entry->role == Role::kOffset;
  if (entry->role == Role::kNone || (arrives && !period.policy.expects_reloads)) return;
  // What was written to a leaf before it changed is no reload of what missed changes have removed.
  if (arrives && entry->is_outdated && entry->generation == 0 &&
      !entry->span.overlaps(history->seen_span())) {
    return;
  }
  Sum rows;
  period.add(&rows, entry, entry->role == Role::kOffset ? -1 : 1);
  rows.span = entry->span;
  if (arrives) {
    // Between two missed changes, it cannot be told which of them removed what.
    history->arrive(entry->group, &rows, entry->moment,
                    entry->is_outdated && entry->generation != 0 && period.missed_losses > 0);
  } else if (entry->role == Role::kLoss) {
    history->lose(entry->group, &rows, false);
  } else if (entry->role == Role::kDisputedLoss) {
    history->dispute(entry->group, &rows, true);
  } else {
    history->end_run();
    history->take_back(entry->group, &rows);
  }
}

void add_weights(const Sum& sum, int Weights::*account, int sign = 1) {
  for (const Sum::Term& term : sum.terms) term.entry->weights.*account += sign * term.sign;
}

void weigh_entries(const Period& period, const Group& group) {
  add_weights(group.history, &Weights::history);
  add_weights(group.replaced, &Weights::replaced);
  add_weights(group.arrived, &Weights::arrived);
  add_weights(group.history, &Weights::total);
  if (period.is_ambiguous && !group.is_added) {
    add_weights(group.arrived, &Weights::total, -1);
  } else {
    add_weights(group.replaced, &Weights::total);
  }
  add_weights(group.claim.needed, &Weights::needed);
  add_weights(group.claim.balance, &Weights::balance);
  add_weights(group.claim.source, &Weights::available);
  if (!group.claim.source.terms.is_empty()) return;
  for (Entry& entry : group.entries) {
    entry.weights.available = int{entry.live_weight() > 0 || entry.weights.history > 0};
  }
}

}  // namespace

void judge(Period* period) {
  assign_roles(period);
  History history(period);
  MissedChanges missed(period, &history);

  auto** first = period->new_array<Entry*>(period->entry_count);
  Entry** end = first;
  int64_t losses = 0;
  period->for_each_entry([&](Entry& entry) {
    *end++ = &entry;
    if (entry.role == Entry::Role::kLoss) losses += entry.events;
  });
  for (const Group& group : period->groups) {
    losses += std::max<int64_t>(group.unseen.missing.events, 0);
  }
  history.expect_losses(losses);
  // At equal moments, a row that reveals a missed change goes first, since that change came before
  // its statement.
  std::sort(first, end, [](const Entry* a, const Entry* b) {
    return std::pair{a->moment, a->generation == 0} < std::pair{b->moment, b->generation == 0};
  });
  for (Entry** entry = first; entry != end; ++entry) {
    host::poll();
    missed.reach(*entry);
    tell_history(*period, *entry, &history);
  }
  missed.finish();
  history.finish();
  for (const Group& group : period->groups) weigh_entries(*period, group);
}

}  // namespace hll::pg
