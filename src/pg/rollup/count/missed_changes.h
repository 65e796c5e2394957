// Judges what happened behind a roll-up's back, from how the recount differs from what was counted.
#pragma once

#include "pg/rollup/count/evidence.h"

namespace hll::pg {

// Adds to the findings: the events that have gone as history, those that have appeared as
// uncaptured, and history that is in the table again as reclaimed.
void judge_missed_changes(Evidence* evidence, Periods* ambiguous);

}  // namespace hll::pg
