// Which of a roll-up's rows a query can use in its snapshot, and what it must read from the table.
#pragma once

#include "pg/rollup/catalog/rollup.h"
#include "pg/routing/route.h"
#include "pg/support/places.h"

extern "C" {
#include "nodes/plannodes.h"
}

namespace hll::pg {

struct Coverage {
  const Rollup* rollup;  // Null if none of its rows is used.
  Places stored;
  Places pending;
  TimeSet gaps;
  PlannedStmt* gap_plan;  // Null without gaps. It gives the scan's columns.

  // Under the active snapshot. The route must have no parameters.
  static Coverage of(const Route& route);
};

// Whether the table may have rows on which the roll-up's query has never run.
bool has_unseen_rows(const Rollup& rollup);

}  // namespace hll::pg
