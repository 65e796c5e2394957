// Storing a Settlement.
#pragma once

#include "pg/rollup/count/rules/period.h"

#include "pg/rollup/catalog/condition.h"

namespace hll::pg {

// The description must be locked against other upkeep. The periods that have one of the `recounted`
// groups are counted again in any case. Returns the number of pending events that were added.
int64 refresh(Oid description, const GroupChoice* recounted = nullptr);

// A refresh that applies the decision to those groups' stored history.
void settle_history(Oid description, const GroupChoice& groups, Decision decision);

// A refresh that fails rather than take events for history that may only be away for a while.
void refresh_unattended(Oid description);

// Whether another refresh has committed since this transaction's snapshot, here or on a shard.
bool has_newer_refresh(const Rollup& rollup);

}  // namespace hll::pg
