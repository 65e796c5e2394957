// The plan node HllRollupScan. It gives the rows that a Coverage has found, and then the gaps'.
#pragma once

#include "pg/routing/route.h"

extern "C" {
#include "nodes/extensible.h"
}

namespace hll::pg {

// Its custom_private is a packed Route, and its custom_exprs are that route's values.
extern const CustomScanMethods kRollupScanMethods;

}  // namespace hll::pg
