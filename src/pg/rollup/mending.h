// What a refresh puts right: the triggers on the source, and the protection of the roll-up's parts.
//
// Mending blocks a table's writers until the commit, so it comes last in a refresh. A table that is
// in use is left for the next one, after a moment's wait if `may_wait`. All of this needs SPI, as
// the owner.
#pragma once

#include "pg/rollup/survey.h"

namespace hll::pg {

// A new inheritance child has none. A new chunk of a hypertable has triggers that replication would
// bypass, and so has any table after ENABLE TRIGGER ALL, as in a data-only restore.
void mend_triggers(const Rollup& rollup, const Survey& survey, bool may_wait);

// Gives the tables their guards, beacons and row-level security, and keeps rows out of the query's
// view.
void protect_parts(const Rollup& rollup, bool may_wait);
// Whether that has anything to do.
bool lacks_protection(const Rollup& rollup);

// Protects the parts at once when a connection that has loaded this library changes a source's
// row-level security.
void watch_row_security();

}  // namespace hll::pg
