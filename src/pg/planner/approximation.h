// hll.approximate_count_distinct: answers count(DISTINCT x) as hll_count_distinct(x).
#pragma once

#include "pg/support/nodes.h"

namespace hll::pg {

void init_approximation();

// If the setting is on, this changes the counts that a client would get estimates for.
void approximate_as_for_client(Query* query);

}  // namespace hll::pg
