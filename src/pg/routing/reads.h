// The two queries that a route plans for itself: on the stored table, and on the source.
#pragma once

#include "pg/rollup/catalog/rollup.h"
#include "pg/routing/route.h"

extern "C" {
#include "nodes/plannodes.h"
}

namespace hll::pg {

// The read of the gaps gives the source this name, by which it is not routed itself.
inline constexpr char kGapsAlias[] = "hll_gaps";
// The text of these statements.
inline constexpr char kCoverageText[] =
    "<hll's read of a roll-up and of the events that it leaves out>";

// Gives the span and the place of each live row that the route may need.
PlannedStmt* plan_of_stored_rows(const Rollup& rollup, const Route& route, TimeSpan range);

// Gives the scan's columns for the events at these times. The route must have no parameters.
PlannedStmt* plan_of_gaps(const Route& route, const TimeSet& gaps);

// What the route costs if it can use none of the roll-up's rows.
Cost cost_of_only_gaps(const Route& route);

}  // namespace hll::pg
