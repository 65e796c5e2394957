// Whether a table has changed since it was scanned, without scanning it.
//
// There are two proofs that it has not. The statistics counters cost nothing to read, but another
// connection may be holding back its share of them. Page LSNs are always right, but cost a read of
// each page that is not all-visible, and VACUUM moves them too.
#pragma once

#include "pg/planner/table.h"

extern "C" {
#include "access/xlogdefs.h"
}

namespace hll::pg {

struct ChangeMark {
  BlockNumber pages;
  const char* counters;  // Empty if they prove nothing.
  XLogRecPtr lsn;        // Invalid if it proves nothing.

  bool equals(const ChangeMark& other) const {
    return pages == other.pages && lsn == other.lsn && strcmp(counters, other.counters) == 0;
  }
};

class ChangeDetector {
 public:
  ChangeDetector();

  // To be taken just before the scan.
  static ChangeMark mark(Relation table);

  // False when unsure.
  bool unchanged(Relation table, const ChangeMark& since) const;

 private:
  bool counters_are_complete_;
};

}  // namespace hll::pg
