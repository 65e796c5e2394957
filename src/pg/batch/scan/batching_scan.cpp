#include "pg/batch/scan/batching_scan.h"
#include "pg/batch/rows/inspection.h"
#include "pg/batch/rows/selection.h"

extern "C" {
#include "executor/executor.h"
#include "nodes/extensible.h"
}

namespace hll::pg {
namespace {

TupleTableSlot* next_unfiltered_row(ScanState* state) {
  auto* scan = reinterpret_cast<BatchingScan*>(state);
  TupleTableSlot* result = ExecClearTuple(state->ss_ScanTupleSlot);
  if (scan->next_row == scan->batch.count) {
    if (!scan->next_batch(scan, &scan->batch)) return result;
    scan->next_row = 0;
  }
  const int row = scan->next_row++;
  for (int i = 0; i < result->tts_tupleDescriptor->natts; ++i) {
    result->tts_values[i] = scan->batch.columns[i].values[row];
    result->tts_isnull[i] = scan->batch.columns[i].is_null(row);
  }
  return ExecStoreVirtualTuple(result);
}

class TakenBatches final : public BatchSource {
 public:
  TakenBatches(PlanState* node, const List* outputs)
      : node_(node),
        context_(CreateExprContext(node->state)),
        selection_(node->plan->qual, outputs, context_),
        can_fail_(can_fail_on_a_row(as_node(list_concat_copy(node->plan->qual, outputs)))) {}

  bool next(Batch* batch, int most) override {
    auto* scan = reinterpret_cast<BatchingScan*>(node_);
    do {
      CHECK_FOR_INTERRUPTS();
      MemoryContextReset(CurrentMemoryContext);
      if (!selection_.has_more()) {
        Batch rows{};
        if (!scan->next_batch(scan, &rows)) return false;
        selection_.start(rows);
      }
      const int left = selection_.rows_left();
      *batch = selection_.next(can_fail_ ? most : kBatchRows);
      InstrCountFiltered1(node_, left - selection_.rows_left() - batch->count);
    } while (batch->count == 0);
    return true;
  }

  void restart() override {
    ReScanExprContext(context_);
    selection_.start({});
  }
  bool reads_pages() const override { return true; }

 private:
  PlanState* node_;
  ExprContext* context_;
  Selection selection_;
  bool can_fail_;
};

}  // namespace

TupleTableSlot* next_row_of_batching_scan(CustomScanState* state) {
  return ExecScan(&state->ss, next_unfiltered_row,
                  [](ScanState* /*scan*/, TupleTableSlot* /*row*/) { return true; });
}

bool can_take_batches_of(PlanState* node) {
  return IsA(node, CustomScanState) &&
         castNode(CustomScanState, node)->methods->ExecCustomScan == next_row_of_batching_scan &&
         suits_batches(as_node(list_concat_copy(node->plan->qual, node->plan->targetlist)));
}

BatchSource* take_batches_of(PlanState* node, const List* outputs) {
  return create<TakenBatches>(node, outputs);
}

}  // namespace hll::pg
