// A refresh puts the triggers on the source right.
//
// Mending blocks a table's writers until the commit, so it comes last in a refresh. A table that is
// in use is left for the next one, after a moment's wait if `may_wait`.
#pragma once

#include "pg/rollup/source/survey.h"

namespace hll::pg {

// A new inheritance child has none. A new chunk of a hypertable has triggers that replication would
// bypass, and so has any table after ENABLE TRIGGER ALL, as in a data-only restore. This needs SPI,
// as the owner.
void mend_triggers(const Rollup& rollup, const Survey& survey, bool may_wait);

}  // namespace hll::pg
