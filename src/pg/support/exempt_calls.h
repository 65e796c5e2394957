// Calls that need no EXECUTE right, as a trigger's function needs none of whoever fires it.
//
// PostgreSQL checks that right for each function in a WHEN clause or a view. A roll-up's internal
// functions check their callers themselves, so revoking it must not lock out writers and readers.
// Where PUBLIC has the right, these leave a call as it is.
#pragma once

#include "pg/support/nodes.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace hll::pg {

// For a support function. It gives null where the call can stay.
Node* exempt_call(const FuncExpr* call);

// For a function in FROM that returns its rows in a tuplestore, and refers to no other table.
void exempt_function_scan(RelOptInfo* relation, const FuncExpr* call);

void init_exempt_calls();

}  // namespace hll::pg
