// The planner does not take in a WITH query that is used twice, nor a subquery with OFFSET 0, ORDER
// BY or a WITH of its own. Tools put such *fences* around a table without meaning anything by them,
// and a level above one does not see the table.
#pragma once

#include "pg/support/nodes.h"

extern "C" {
#include "nodes/params.h"
}

namespace hll::pg {

struct OpenedStatement {
  // A copy without the fences around sources, or null if it has none.
  Query* query;
  // Some had conditions, which their author may count on to be tested before those outside.
  bool had_conditions;

  static OpenedStatement of(Query* statement, ParamListInfo parameters);
};

// The descriptions of the entry's roll-ups.
List* rollups_on(const RangeTblEntry* entry);

}  // namespace hll::pg
