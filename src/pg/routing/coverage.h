// Which of a roll-up's rows one run of a scan can use, and what it must read from the table.
#pragma once

#include "pg/routing/timeline.h"
#include "pg/times/time_chain.h"

extern "C" {
#include "nodes/plannodes.h"
}

namespace hll::pg {

struct Coverage {
  const Timeline* timeline;  // Null if only the table is read.
  List* clusters;            // The numbers of those that it uses, in order.
  int64 rows;                // How many rows they have.
  TimeSet gaps;
  PlannedStmt* gap_plan;  // Null without gaps. It gives the scan's columns.
  List* chains;           // The route's, as TimeChains.

  // The route must have no parameters, and `range` is that of its bounds. The timeline has at least
  // that range, or is null.
  static Coverage of(const Route& route, TimeSpan range, const Timeline* timeline);

  // Whether the query treats all times in the span alike.
  bool can_use_one_row_for(TimeSpan span) const;
};

}  // namespace hll::pg
