// Storing a Settlement.
#pragma once

#include "pg/rollup/count/rules/period.h"

#include "pg/rollup/catalog/condition.h"
#include "pg/rollup/source/survey.h"

namespace hll::pg {

// The description must be locked against other upkeep. The periods that have one of the `recounted`
// groups are counted again in any case.
void refresh(Oid description, const GroupChoice* recounted = nullptr);

struct RefreshOutcome {
  int64 added_events;  // Of the pending ones.
  Oid locked_table;    // If this is valid, nothing was done. See source/source_locks.h.
};
// The same, but it does not wait for the source.
RefreshOutcome try_refreshing(Oid description, const GroupChoice* recounted);

// A refresh that applies the decision to those groups' stored history.
void settle_history(Oid description, const GroupChoice& groups, Decision decision);

// The worker's refresh, which it runs in with_upkeep() under the survey's snapshot. It may only
// fold the pending rows, it mends nothing, and it fails rather than take events for history that
// may only be away for a while. It returns false if the source was locked or has changed.
bool refresh_unattended(const Rollup& rollup, const Survey& survey);

// Whether another refresh has committed since this transaction's snapshot, here or on a shard.
bool has_newer_refresh(const Rollup& rollup);

}  // namespace hll::pg
