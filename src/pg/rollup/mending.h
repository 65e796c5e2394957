// The triggers that a refresh puts right.
#pragma once

#include "pg/rollup/survey.h"

namespace hll::pg {

// A new inheritance child has none. A new chunk of a hypertable has triggers that replication would
// bypass, and so has any table after ENABLE TRIGGER ALL, as in a data-only restore.
//
// Mending them blocks the table's writers until the commit, so it comes last in a refresh. A table
// that is in use is left for the next one, after a moment's wait if `may_wait`.
void mend_triggers(const Rollup& rollup, const Survey& survey, bool may_wait);

}  // namespace hll::pg
