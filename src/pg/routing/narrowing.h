// Passes the conditions that the planner has put on the scan on to its reads. They include those
// from outside a view and from joins. The scan still tests each, so leaving one out only costs
// time.
#pragma once

#include "pg/routing/route.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace hll::pg {

struct NarrowedRoute {
  Route route;
  List* values;  // For its parameters.

  // `join_conditions` are RestrictInfos, for a scan that runs once for each row of another table.
  static NarrowedRoute of(const Route& route, const List* values, RelOptInfo* scan,
                          const List* join_conditions);
};

}  // namespace hll::pg
