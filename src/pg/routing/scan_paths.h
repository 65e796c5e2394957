// Planning HllRollupScan: the range table entry that stands for it, and its paths.
#pragma once

#include "pg/routing/route.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace hll::pg {

// `values` are for the route's parameters.
RangeTblEntry* scan_entry(const Route& route, List* values, List* column_names, const char* name);

// Replaces the paths of a relation that has such an entry, and leaves any other alone.
void set_scan_paths(PlannerInfo* root, RelOptInfo* relation, const RangeTblEntry* entry);

// Whether the level has such an entry.
bool reads_rollup(const PlannerInfo* root);

}  // namespace hll::pg
