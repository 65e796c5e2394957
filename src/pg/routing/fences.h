// The planner does not take in a WITH query that is used twice, nor a subquery with OFFSET 0, ORDER
// BY or a WITH of its own. Tools put such *fences* around a table without meaning anything by them,
// and a level above one does not see the table. Nor does an INTERSECT or the like see those of its
// branches.
#pragma once

#include "pg/support/nodes.h"

extern "C" {
#include "nodes/params.h"
#include "nodes/pathnodes.h"
}

namespace hll::pg {

struct OpenedStatement {
  // A copy without the fences around sources, or null if it has none.
  Query* query;
  // Some had conditions, which their author may count on to be tested before those outside.
  bool had_conditions;

  static OpenedStatement of(Query* statement, ParamListInfo parameters);
};

// In an opened statement's level: whether something that could fail may now come before a condition
// that guarded it. That is another condition, or a value which is computed below a join.
bool has_failing_condition(const PlannerInfo* root);
bool has_failing_early_value(const PlannerInfo* root);

}  // namespace hll::pg
