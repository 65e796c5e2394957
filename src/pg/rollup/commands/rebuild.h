// Refreshing, or counting groups again and dealing with their history.
#pragma once

#include "pg/rollup/refresh/refresh.h"

namespace hll::pg {

// For a roll-up that is about to change. A query that fails on some row must not prevent that, so
// this only warns then. Returns whether it has been refreshed.
bool refresh_if_possible(const Rollup& rollup);

// The arguments are as for refresh(). Without a decision, it refuses groups that have history.
// Returns the number of events recounted.
int64 rebuild(Oid description, const GroupChoice& groups, Decision decision);

}  // namespace hll::pg
