// What EXPLAIN VERBOSE says of a level that no roll-up is even tried for.
#pragma once

#include "pg/support/nodes.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace hll::pg {

// Stands for the name in a reason that holds for all of a source's roll-ups.
inline constexpr char kAnyRollup[] = "every one";

inline constexpr char kFenceMayGuard[] =
    "a condition that could fail stands behind a WITH, OFFSET or ORDER BY, which may be there to "
    "guard it; write NOT MATERIALIZED, or leave that clause out";

// A String node.
Node* reason_for(const char* rollup, const char* reason);

// Null unless the level gives single events to an outer one that summarizes them.
const char* why_events_stay_apart(const PlannerInfo* root);

}  // namespace hll::pg
