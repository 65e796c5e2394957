// The batch node while it runs. ../README.md follows a row through it.
#pragma once

#include "pg/batch/grouping/aggregation.h"
#include "pg/batch/node/node_plan.h"
#include "pg/batch/scan/batch_source.h"

extern "C" {
#include "commands/explain.h"
#include "utils/tuplestore.h"
}

namespace hll::pg {

struct NodeState {
  CustomScanState scan;
  NodePlan plan;
  MemoryContext batch_memory;
  BatchSource* source;  // Null in the final stage.
  Aggregation* aggregation;
  bool has_read_input;
  // A worker cannot send an exact count's files, so it stops reading to send its groups.
  bool sends_when_full;
  bool may_split_groups;  // As its plan says.
  bool has_paused;        // It gives the groups so far, and then reads on.

  // The parameters that the groups depend on, beside those of the input.
  Bitmapset* grouping_parameters;
  // Where groups do not stay in memory, their rows are saved for a rescan, if one is expected.
  bool expects_rescan;
  Tuplestorestate* saved_rows;
  TupleTableSlot* saved_row;
  size_t saved_bytes;
  size_t earlier_disk_bytes;  // What was spilled before this reading of the input.

  int64 input_rows;
  int64 groups;

  static NodeState& of(void* state) { return *static_cast<NodeState*>(state); }
  PlanState* child() { return outerPlanState(this); }
};

void explain_batch_node(CustomScanState* state, List* ancestors, ExplainState* out);

}  // namespace hll::pg
