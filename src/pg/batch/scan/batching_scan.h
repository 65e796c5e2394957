// A custom scan that has its rows in batches. It gives them one by one to any other node, and a
// PlanSource takes the batches as they are.
#pragma once

#include "pg/batch/scan/batch_source.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace hll::pg {

// The first member of such a scan's state.
struct BatchingScan {
  CustomScanState state;
  // Gives the scan's rows before its conditions and outputs, or false at the end. It must not use
  // the current context for anything that outlasts the batch.
  bool (*next_batch)(BatchingScan* scan, Batch* batch);

  // For rows that go one by one. A rescan must clear both.
  Batch batch;
  int next_row;
};

// Its ExecCustomScan callback, by which it is known.
TupleTableSlot* next_row_of_batching_scan(CustomScanState* state);

bool can_take_batches_of(PlanState* node);
// Gives what the node would: those outputs, for the rows that meet its conditions.
BatchSource* take_batches_of(PlanState* node, const List* outputs);

}  // namespace hll::pg
