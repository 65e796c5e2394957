// Rows are pulled from the plan one by one, and collected. But a scan or join at its top, or under
// its Append nodes, may have a faster source. Such a node is "taken over": when the plan reaches
// it, it returns its own slot once, as a signal, and its source is then read to the end. So
// PostgreSQL still decides which partitions are read, and by which worker.
#include "pg/batch/scan/plan_source.h"
#include "pg/batch/scan/batching_scan.h"
#include "pg/batch/scan/hash_join.h"
#include "pg/batch/scan/page_scan.h"
#include "pg/batch/scan/row_buffer.h"
#include "pg/support/scratch.h"

extern "C" {
#include "executor/executor.h"
#include "executor/instrument.h"
}

namespace hll::pg {
namespace {

TupleTableSlot* signal_of(PlanState* node) {
  return IsA(node, HashJoinState) ? node->ps_ResultTupleSlot
                                  : reinterpret_cast<ScanState*>(node)->ss_ScanTupleSlot;
}

TupleTableSlot* give_no_more(PlanState* /*node*/) { return nullptr; }
TupleTableSlot* give_signal(PlanState* node) { return ExecStoreAllNullTuple(signal_of(node)); }

struct TakenNode {
  PlanState* node;
  List* appends;  // The Append nodes above it.
  // A scan through an index signals with its first tuple, which leaves setting it up to PostgreSQL.
  ExecProcNodeMtd signal;
  BatchSource* source;  // Null for a scan of a heap.

  // What EXPLAIN ANALYZE would have measured, had the rows gone through these nodes.
  template <typename Visitor>
  void for_each_instrument(Visitor visit) const {
    if (likely(node->instrument == nullptr)) return;
    visit(node->instrument);
    foreach_ptr (PlanState, append, appends) visit(append->instrument);
  }
};

class PlanSource final : public BatchSource {
 public:
  PlanSource(PlanState* plan, const List* columns, bool takes_joins)
      : plan_(plan), columns_(columns), takes_joins_(takes_joins) {
    take_over(plan, NIL);
  }

  bool next(Batch* batch, int most) override {
    for (;;) {
      if (open_node_ != nullptr && read_open_node(batch, most)) return true;
      if (has_ended_) return false;
      *batch = collect_rows(most);
      if (batch->count > 0) return true;
    }
  }

  void restart() override {
    foreach_ptr (TakenNode, taken, taken_) {
      ExecSetExecProcNode(taken->node, taken->signal);
      if (taken->source != nullptr) taken->source->restart();
    }
    if (scan_ != nullptr) {
      ReScanExprContext(expressions_);
      scan_->restart();
    }
    open_node_ = nullptr;
    has_ended_ = false;
  }

  bool reads_pages() const override {
    foreach_ptr (TakenNode, taken, taken_) {
      if (taken->source == nullptr || taken->source->reads_pages()) return true;
    }
    return false;
  }

 private:
  List* wanted_outputs(const PlanState* node) const {
    List* outputs = NIL;
    foreach_ptr (TargetEntry, output, node->plan->targetlist) {
      outputs = lappend(outputs, list_member_int(columns_, output->resno) ? output->expr : nullptr);
    }
    return outputs;
  }

  // An Append hands its children's slots on untouched.
  void take_over(PlanState* node, List* appends) {
    if (IsA(node, AppendState)) {
      const AppendState* append = castNode(AppendState, node);
      List* above = lappend(list_copy(appends), node);
      for (int i = 0; i < append->as_nplans; ++i) take_over(append->appendplans[i], above);
      return;
    }
    // While one row is checked again after a concurrent update, a scan must return just that row.
    if (node->state->es_epq_active != nullptr) return;
    TakenNode taken{node, appends, give_signal, nullptr};
    if (takes_joins_ && can_join_in_batches(node)) {
      taken.source = join_in_batches(node, wanted_outputs(node), source_of_plan);
    } else if (can_take_batches_of(node)) {
      taken.source = take_batches_of(node, wanted_outputs(node));
    } else if (!can_scan_by_pages(node)) {
      return;
    } else if (!IsA(node, SeqScanState)) {
      strip_scan(node);
      taken.signal = node->ExecProcNodeReal;
    }
    ExecSetExecProcNode(node, taken.signal);
    taken_ = lappend(taken_, create<TakenNode>(taken));
  }

  // Nodes mostly come in order, so the search starts at the last one.
  TakenNode* node_that_signals(const TupleTableSlot* slot) {
    if (slot == last_row_slot_) return nullptr;
    for (int tried = 0; tried < list_length(taken_); ++tried) {
      auto* taken = static_cast<TakenNode*>(list_nth(taken_, last_taken_));
      if (slot == signal_of(taken->node)) return taken;
      last_taken_ = (last_taken_ + 1) % list_length(taken_);
    }
    last_row_slot_ = slot;
    return nullptr;
  }

  // Only one scan's source exists at a time, however many partitions there are.
  void open(TakenNode* taken) {
    open_node_ = taken;
    ExecSetExecProcNode(taken->node, give_no_more);
    // The signal has been counted as a row.
    taken->for_each_instrument([](Instrumentation* measured) { measured->tuplecount -= 1; });
    if (taken->source != nullptr || taken == node_of_scan_) return;
    if (scan_memory_ == nullptr) {
      scan_memory_ = HLL_NEW_CONTEXT("hll scan");
      expressions_ = CreateExprContext(plan_->state);
    }
    ReScanExprContext(expressions_);
    MemoryContextReset(scan_memory_);
    in_context(scan_memory_, [&] {
      scan_ = scan_by_pages(taken->node, wanted_outputs(taken->node),
                            heap_pages_of(taken->node, taken->signal), expressions_);
    });
    node_of_scan_ = taken;
  }

  bool read_open_node(Batch* batch, int most) {
    open_node_->for_each_instrument(InstrStartNode);
    BatchSource* source = open_node_->source != nullptr ? open_node_->source : scan_;
    const bool found = source->next(batch, most);
    open_node_->for_each_instrument(
        [&](Instrumentation* measured) { InstrStopNode(measured, found ? batch->count : 0); });
    if (!found) open_node_ = nullptr;
    return found;
  }

  // Stops early at a signal, and opens that node.
  Batch collect_rows(int most) {
    if (rows_ != nullptr) rows_->clear();
    in_context(plan_->state->es_query_cxt, [&] {
      for (bool has_room = true; has_room;) {
        TupleTableSlot* slot = ExecProcNode(plan_);
        has_ended_ = TupIsNull(slot);
        if (has_ended_) return;
        if (TakenNode* taken = node_that_signals(slot)) return open(taken);
        if (unlikely(rows_ == nullptr)) {
          rows_ = create<RowBuffer>(ExecGetResultType(plan_), columns_);
        }
        slot_getsomeattrs(slot, rows_->last_column());
        has_room = rows_->add(slot->tts_values, slot->tts_isnull) && rows_->batch().count < most;
      }
    });
    return rows_ == nullptr ? Batch{} : rows_->batch();
  }

  PlanState* plan_;
  const List* columns_;
  bool takes_joins_;
  bool has_ended_ = false;
  RowBuffer* rows_ = nullptr;
  const TupleTableSlot* last_row_slot_ = nullptr;

  List* taken_ = NIL;
  int last_taken_ = 0;
  TakenNode* open_node_ = nullptr;

  BatchSource* scan_ = nullptr;
  const TakenNode* node_of_scan_ = nullptr;
  MemoryContext scan_memory_ = nullptr;
  ExprContext* expressions_ = nullptr;
};

}  // namespace

BatchSource* source_of_plan(PlanState* plan, const List* columns) {
  return create<PlanSource>(plan, columns, true);
}

BatchSource* ordered_source_of_plan(PlanState* plan, const List* columns) {
  return create<PlanSource>(plan, columns, false);
}

}  // namespace hll::pg
