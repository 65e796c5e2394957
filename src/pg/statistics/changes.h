// Proving that a column has not changed since it was scanned, without scanning it.
//
// The one proof is that no page has a later LSN. It costs a read of each page that is not
// all-visible, and VACUUM moves LSNs too, which only causes a needless scan.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "access/xlogdefs.h"
#include "utils/rel.h"
}

namespace hll::pg {

// All that must stay the same for an LSN to prove anything of this column: the cluster, database,
// file, size and type. Null if its hashes can change while its pages do not.
const char* identity_of(Relation table, AttrNumber column);

// To be taken just before the scan. Invalid if it would prove nothing.
XLogRecPtr change_mark(Relation table);

bool unchanged_since(Relation table, XLogRecPtr mark);

}  // namespace hll::pg
