// What each of our custom scans needs from the executor.
#pragma once

#include "pg/support/nodes.h"

extern "C" {
#include "nodes/extensible.h"
}

namespace hll::pg {

// A CreateCustomScanState callback. The first member of `State` must be its CustomScanState.
template <typename State, const CustomExecMethods& kMethods>
Node* create_scan_state(CustomScan* /*plan*/) {
  Node* node = as_node(allocate_zeroed<State>());
  NodeSetTag(node, T_CustomScanState);
  castNode(CustomScanState, node)->methods = &kMethods;
  return node;
}

}  // namespace hll::pg
