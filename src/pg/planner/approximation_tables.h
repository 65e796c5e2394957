// What a query's tables say against approximating its counts.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace hll::pg {

// Whether the query names a foreign table, or a shard of Citus. Other servers can compute an exact
// count where the rows are, but would have to send them for a sketch. And a shard is read for a
// coordinator, which may store the result.
bool involves_other_servers(Query* query);

// Whether statistics show that this query level has about three rows or fewer in a group. Comparing
// so few values costs less than setting up a sketch, and hashing each value to its end.
bool has_tiny_groups(const Query* query);

}  // namespace hll::pg
