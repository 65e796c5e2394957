// What a route is likely to cost. This looks at no row, so a plan does not depend on freshness.
#pragma once

#include "pg/rollup/catalog/rollup.h"
#include "pg/routing/costs.h"
#include "pg/routing/route.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace hll::pg {

// The constants that the planner knows for a route's values. Each other stays the route's
// parameter.
List* known_values(const List* values, ParamListInfo parameters);

// Whether a route's value changes from one run of its scan to the next. `outer_parameters` are as a
// Level has them.
bool varies(Node* value, const Bitmapset* outer_parameters);

// The known values, with an example in the place of each one that varies.
List* likely_values(const List* values, ParamListInfo parameters, const Bitmapset* outer_parameters,
                    bool* has_varying_value);

// How a query's chains and bounds suit a roll-up's periods. They have their known values.
struct PeriodFit {
  double raw_share;  // As a Route has it.
  bool has_unknown_bound;
  bool has_failing_chain;

  static PeriodFit of(const Rollup& rollup, const List* chains, const List* bounds);
};

bool reads_sets(const Rollup& rollup, const Route& route);

struct RouteEstimate {
  double rows;
  Cost cost;

  // From the size of the stored table alone.
  static RouteEstimate rough(const Rollup& rollup, const Route& route, bool has_bounds);
  // For a route that has its conditions, with their known values.
  static RouteEstimate of(const Rollup& rollup, const Route& route);
  // For each of many runs that differ only in their bounds on the time.
  RouteEstimate of_one_window(const Rollup& rollup, const Route& route) const;
};

}  // namespace hll::pg
