// Finds the periods that seem to have been loaded again: later rows at the times of removed ones
// have come to number half of them.
#pragma once

#include "pg/rollup/count/evidence.h"

namespace hll::pg {

// A period that lies wholly within `follow` goes to `reloaded`, and any other to `ambiguous`. Where
// later rows are too few so far, a row of the kind "late" keeps their number. Those go to
// `results`, and the ones that they replace to the affected rows.
void find_reloads(Evidence* evidence, Periods* ambiguous, Periods* reloaded, RowSink results);

}  // namespace hll::pg
