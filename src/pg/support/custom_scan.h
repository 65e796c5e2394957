// What our custom scans need from the planner and the executor.
#pragma once

#include "pg/support/nodes.h"

extern "C" {
#include "nodes/extensible.h"
#include "nodes/pathnodes.h"
}

namespace hll::pg {

// A scan in the place of an aggregation. It gets `row`, which has keys and aggregates, from its
// input, and computes the HAVING conditions and its outputs from that.
CustomScan* summarizing_scan(PlannerInfo* root, const CustomScanMethods& methods, const List* row,
                             const List* having, List* outputs, Plan* input);

// A CreateCustomScanState callback. The first member of `State` must be its CustomScanState.
template <typename State, const CustomExecMethods& kMethods>
Node* create_scan_state(CustomScan* /*plan*/) {
  Node* node = as_node(allocate_zeroed<State>());
  NodeSetTag(node, T_CustomScanState);
  castNode(CustomScanState, node)->methods = &kMethods;
  return node;
}

}  // namespace hll::pg
