// Running the batch node.
#include "pg/batch/node/node_state.h"
#include "pg/batch/scan/plan_source.h"
#include "pg/batch/scan/row_buffer.h"
#include "pg/support/custom_scan.h"
#include "pg/support/datum.h"
#include "pg/support/nodes.h"
#include "pg/support/scratch.h"

extern "C" {
#include "access/htup_details.h"
#include "executor/executor.h"
#include "executor/nodeHash.h"
}

namespace hll::pg {
namespace {

void begin(CustomScanState* state, EState* executor, int flags) {
  NodeState& node = NodeState::of(state);
  const auto* scan = castNode(CustomScan, state->ss.ps.plan);
  node.plan = NodePlan::unpacked(scan->custom_private);
  outerPlanState(state) = ExecInitNode(outerPlan(scan), executor, flags & ~EXEC_FLAG_REWIND);
  node.batch_memory = HLL_NEW_CONTEXT("hll batch");
  node.aggregation = create<Aggregation>(node.plan.grouping, CreateExprContext(executor));
  node.sends_when_full = node.plan.stage == Stage::kPartial && node.plan.grouping.has_exact_count();
  node.may_split_groups = node.plan.grouping.may_split_groups();
  if (node.sends_when_full) node.aggregation->groups().keep_in_memory();
  if (node.plan.stage != Stage::kFinal) {
    const List* columns = numbers_up_to(list_length(outerPlan(scan)->targetlist));
    node.source =
        (node.plan.keeps_order ? ordered_source_of_plan : source_of_plan)(node.child(), columns);
  }

  // Not from custom_exprs, where the planner has replaced each Param that is a key by a Var.
  foreach_ptr (Param, parameter, node.plan.parameters()) {
    if (parameter->paramkind != PARAM_EXEC) continue;
    node.grouping_parameters = bms_add_member(node.grouping_parameters, parameter->paramid);
  }
  const Bitmapset* of_groups = bms_union(node.grouping_parameters, outerPlan(scan)->allParam);
  node.expects_rescan = (flags & EXEC_FLAG_REWIND) != 0 ||
                        bms_nonempty_difference(scan->scan.plan.extParam, of_groups);
}

bool must_pause(const NodeState& node) {
  const GroupingSets& groups = node.aggregation->groups();
  return (node.sends_when_full && groups.is_full()) ||
         (node.may_split_groups && groups.may_have_large_set());
}

void read_blocks(NodeState& node) {
  for (; !node.has_paused; node.has_paused = must_pause(node)) {
    TupleTableSlot* slot = ExecProcNode(node.child());
    if (TupIsNull(slot)) return;
    bool is_null = false;
    const Bytes block = bytes_of(slot_getattr(slot, 1, &is_null));
    auto* aligned = allocate<uint8_t>(arena_of(node.batch_memory), block.size);
    std::copy_n(block.data, block.size, aligned);
    node.aggregation->groups().add_block({aligned, block.size});
    pfree(aligned);
  }
}

void read_batches(NodeState& node) {
  in_context(node.batch_memory, [&] {
    for (Batch batch{}; !node.has_paused && node.source->next(&batch, kBatchRows);
         MemoryContextReset(node.batch_memory)) {
      Assert(batch.count > 0);
      node.aggregation->add(batch);
      node.input_rows += batch.count;
      node.has_paused = must_pause(node);
    }
  });
}

void read_until_pause(NodeState& node) {
  node.has_paused = false;
  (node.source == nullptr ? read_blocks : read_batches)(node);
}

bool may_reuse_groups(const NodeState& node) {
  return !node.plan.always_rereads && !node.may_split_groups && node.plan.stage != Stage::kPartial;
}

void read_input(NodeState& node) {
  node.earlier_disk_bytes = node.aggregation->groups().disk_bytes();
  read_until_pause(node);
  node.has_read_input = true;
  if (!node.expects_rescan || !may_reuse_groups(node) || node.aggregation->groups().can_rewind()) {
    return;
  }
  in_context(node.scan.ss.ps.state->es_query_cxt, [&] {
    node.saved_rows = tuplestore_begin_heap(false, false, work_mem);
    if (node.saved_row != nullptr) return;
    node.saved_row = ExecInitExtraTupleSlot(node.scan.ss.ps.state,
                                            node.scan.ss.ss_ScanTupleSlot->tts_tupleDescriptor,
                                            &TTSOpsMinimalTuple);
  });
}

void forget_saved_rows(NodeState& node) {
  if (node.saved_rows != nullptr) tuplestore_end(node.saved_rows);
  node.saved_rows = nullptr;
  node.saved_bytes = 0;
}

// Results can be far larger than the rows that made them. Reading those again is then the cheaper.
void save_row(NodeState& node, TupleTableSlot* slot) {
  const size_t spilled = node.aggregation->groups().disk_bytes() - node.earlier_disk_bytes;
  node.saved_bytes +=
      heap_compute_data_size(slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull);
  if (node.saved_bytes > get_hash_memory_limit() + 2 * spilled) {
    forget_saved_rows(node);
  } else {
    tuplestore_puttupleslot(node.saved_rows, slot);
  }
}

bool fill_with_block(NodeState& node, TupleTableSlot* slot) {
  StringInfo block = makeStringInfo();
  if (!node.aggregation->groups().next_block(block)) return false;
  slot->tts_values[0] = PointerGetDatum(cstring_to_text_with_len(block->data, block->len));
  slot->tts_isnull[0] = false;
  return true;
}

bool fill_with_result(NodeState& node, TupleTableSlot* slot) {
  bool found = false;
  in_context(node.scan.ss.ps.ps_ExprContext->ecxt_per_tuple_memory, [&] {
    found = node.plan.stage == Stage::kPartial
                ? fill_with_block(node, slot)
                : node.aggregation->next_row(slot->tts_values, slot->tts_isnull);
  });
  return found;
}

// The node's own row, before HAVING and the select list. The slot is empty at the end.
TupleTableSlot* next_row(NodeState& node) {
  if (!node.has_read_input) read_input(node);
  TupleTableSlot* slot = ExecClearTuple(node.scan.ss.ss_ScanTupleSlot);
  if (node.saved_rows != nullptr && !tuplestore_ateof(node.saved_rows) &&
      tuplestore_gettupleslot(node.saved_rows, true, false, node.saved_row)) {
    return ExecCopySlot(slot, node.saved_row);
  }
  while (!fill_with_result(node, slot)) {
    if (!node.has_paused) return slot;
    node.aggregation->clear();
    read_until_pause(node);
  }
  ++node.groups;
  ExecStoreVirtualTuple(slot);
  if (node.saved_rows != nullptr) save_row(node, slot);
  return slot;
}

// This is ExecScan()'s loop. That one cannot be used: while a row is rechecked after a concurrent
// update, it takes a node without a table for a foreign join.
TupleTableSlot* execute(CustomScanState* state) {
  PlanState& node = state->ss.ps;
  for (;;) {
    CHECK_FOR_INTERRUPTS();
    ResetExprContext(node.ps_ExprContext);
    TupleTableSlot* slot = node.ps_ExprContext->ecxt_scantuple = next_row(NodeState::of(state));
    if (TupIsNull(slot)) return nullptr;
    if (ExecQual(node.qual, node.ps_ExprContext)) {
      return node.ps_ProjInfo == nullptr ? slot : ExecProject(node.ps_ProjInfo);
    }
    InstrCountFiltered1(state, 1);
  }
}

void forget_groups(NodeState& node) {
  node.aggregation->clear();
  forget_saved_rows(node);
  node.has_read_input = false;
}

// True if the same rows will now come again, without reading the input.
bool rewind(NodeState& node) {
  if (node.saved_rows != nullptr) {
    tuplestore_rescan(node.saved_rows);
    return true;
  }
  if (!node.aggregation->groups().can_rewind()) return false;
  node.aggregation->groups().rewind();
  return true;
}

void rescan(CustomScanState* state) {
  NodeState& node = NodeState::of(state);
  const bool has_new_input = node.child()->chgParam != nullptr;
  if (may_reuse_groups(node) && !has_new_input &&
      !bms_overlap(state->ss.ps.chgParam, node.grouping_parameters)) {
    if (!node.has_read_input || rewind(node)) return;
    node.expects_rescan = true;
  }
  forget_groups(node);
  if (node.source != nullptr) node.source->restart();
  // A child whose parameters have changed starts over by itself.
  if (!has_new_input) ExecReScan(node.child());
}

void end(CustomScanState* state) {
  forget_groups(NodeState::of(state));
  ExecEndNode(outerPlanState(state));
}

constexpr CustomExecMethods kExecMethods = [] {
  CustomExecMethods methods{};
  methods.CustomName = "HllBatchAggregate";
  methods.BeginCustomScan = begin;
  methods.ExecCustomScan = execute;
  methods.ReScanCustomScan = rescan;
  methods.EndCustomScan = end;
  methods.ExplainCustomScan = explain_batch_node;
  return methods;
}();

// In the order of Stage.
constexpr CustomScanMethods kScanMethods[] = {
    {"HllBatchAggregate", create_scan_state<NodeState, kExecMethods>},
    {"Partial HllBatchAggregate", create_scan_state<NodeState, kExecMethods>},
    {"Finalize HllBatchAggregate", create_scan_state<NodeState, kExecMethods>}};

}  // namespace

const CustomScanMethods* batch_node_methods(Stage stage) {
  return &kScanMethods[static_cast<int>(stage)];
}

void register_batch_node() {
  for (const CustomScanMethods& methods : kScanMethods) RegisterCustomScanMethods(&methods);
}

}  // namespace hll::pg
