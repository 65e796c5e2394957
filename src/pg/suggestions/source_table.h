// The table for which roll-ups are suggested.
#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

struct SourceTable {
  Oid id;
  // With its partitions and children, and without indexes.
  double bytes;
  double rows;  // As the planner expects them.

  // Refuses a relation whose queries no roll-up can answer, or that the caller cannot read whole.
  static SourceTable open(Oid id);
};

}  // namespace hll::pg
