// What the planner hands to the batch node.
#pragma once

#include "pg/batch/grouping/grouping_plan.h"
#include "pg/support/nodes.h"

extern "C" {
#include "nodes/extensible.h"
}

namespace hll::pg {

enum class Stage : uint8_t {
  kWhole,
  kPartial,  // In each worker: groups its rows, and gives blocks of groups, each as a bytea.
  kFinal,    // In the leader: merges those blocks.
};

struct NodePlan {
  Stage stage;
  // Whether a rescan reads the input again even if no parameter has changed.
  bool always_rereads;
  // Whether the order in which the input makes its rows can show in the results.
  bool keeps_order;
  GroupingPlan grouping;

  List* packed() const {
    List* numbers = lappend_int(lappend_int(NIL, static_cast<int>(stage)), always_rereads);
    numbers = lappend_int(numbers, keeps_order);
    return lappend(lappend(NIL, numbers), grouping.packed());
  }

  // The Params in its expressions.
  List* parameters() const {
    List* found = NIL;
    walk(as_node(packed()), [&](Node* node) {
      if (IsA(node, Param)) found = lappend(found, node);
      return !IsA(node, IntList) && !IsA(node, OidList);
    });
    return found;
  }

  static NodePlan unpacked(const List* packed) {
    const auto* numbers = static_cast<List*>(linitial(packed));
    return {static_cast<Stage>(linitial_int(numbers)), lsecond_int(numbers) != 0,
            lthird_int(numbers) != 0, GroupingPlan::unpacked(lsecond_node(List, packed))};
  }
};

// For a CustomScan whose custom_private is a packed NodePlan.
const CustomScanMethods* batch_node_methods(Stage stage);

// Lets workers find those methods by name.
void register_batch_node();

}  // namespace hll::pg
