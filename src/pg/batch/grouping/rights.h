// The checks of the right to call a function that the stock plan makes when it starts.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace hll::pg {

void check_may_execute(Oid function, Oid role, ObjectType kind);
void check_may_aggregate(Oid aggregate);
void check_may_evaluate(Node* expression);

}  // namespace hll::pg
