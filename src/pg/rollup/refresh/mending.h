// A refresh puts the triggers on the source right. A new inheritance child has none. A new chunk of
// a hypertable has triggers that replication would bypass, and so has any table after ENABLE
// TRIGGER ALL, as in a data-only restore.
//
// Mending blocks a table's writers until the commit, so it comes after the counting. It changes the
// leaf's stamp, so another refresh must follow.
#pragma once

#include "pg/rollup/source/survey.h"

namespace hll::pg {

constexpr LOCKMODE kMendingLock = ShareRowExclusiveLock;

struct TableToMend {
  Oid id;
  bool lacks_triggers;
};

// A List of TableToMend.
List* tables_to_mend(const Rollup& rollup, const Survey& survey);

// The table must be locked. This needs SPI, as the owner.
void mend_triggers(const Rollup& rollup, const TableToMend& table);

// Whether the worker is to mend the beacons. A restore that is under way brings its own.
bool may_mend_beacons(const Rollup& rollup, const Survey& survey);
// Puts back a missing one and drops the copies, on the tables that are free. This needs SPI too.
void mend_beacons(const Rollup& rollup);

}  // namespace hll::pg
