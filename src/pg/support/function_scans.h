// Custom scans that take the place of a function in FROM.
#pragma once

#include "pg/support/nodes.h"

extern "C" {
#include "nodes/extensible.h"
#include "nodes/pathnodes.h"
}

namespace hll::pg {

// The entry's call, if it is one of the extension's function with this name. Else null.
FuncExpr* own_call_in(const RangeTblEntry* entry, const char* name);

// The plan gets `details` as its custom_private, and `values` as its custom_exprs. The caller fills
// in the path's rows and costs.
Path* function_scan_path(RelOptInfo* relation, const CustomScanMethods& methods, List* details,
                         List* values);

}  // namespace hll::pg
