// Judges the first recount of a roll-up from release 3.1, where the table has rows that it never
// counted.
#pragma once

#include "pg/rollup/count/evidence.h"

namespace hll::pg {

// `weighed_rows` is the query of missed_changes.cpp that gives each row its weights. Returns the
// periods whose losses this has added to the findings.
Periods judge_uncounted_rows(Evidence* evidence, const char* weighed_rows, Periods* ambiguous);

}  // namespace hll::pg
