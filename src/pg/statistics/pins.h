// Deciding which figures to pin. A pin outlives the data that it was true of, so there is one only
// where ANALYZE cannot do the job: it reads just a sample, and its own figure is far off.
#pragma once

#include "pg/statistics/tally.h"

namespace hll::pg {

// Whether the planner would use a pin of this column.
bool can_pin(const Tally& tally, const Column& column);

// Brings one table's pins and statistics in line with those of the tallies that are of it.
void settle_pins(Oid table, List* tallies, const Columns& columns);

// Removes all of one table's pins, and lets ANALYZE estimate again.
void remove_pins(Oid table);

}  // namespace hll::pg
