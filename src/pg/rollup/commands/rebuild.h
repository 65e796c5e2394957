// Refreshing, or counting groups again and dealing with their history.
#pragma once

#include "pg/rollup/refresh/refresh.h"

namespace hll::pg {

// For a roll-up that is about to change. A query that fails on some row must not prevent that, so
// this only warns then. Returns whether it has been refreshed.
bool refresh_if_possible(const Rollup& rollup);

// It refreshes the roll-up to find out. If that cannot be done, any event may have left the table.
bool may_have_history(const Rollup& rollup);

// The roll-up must just have been refreshed. Without a decision, this refuses groups that have
// history. Returns the number of the groups' events that are in the table.
int64 decide_on_history(Oid description, const GroupChoice& groups, Decision decision);

}  // namespace hll::pg
