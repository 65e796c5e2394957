// The rows of any plan, in batches.
#pragma once

#include "pg/batch/scan/batch_source.h"
#include "pg/batch/scan/row_buffer.h"
#include "pg/support/scratch.h"

extern "C" {
#include "executor/executor.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {

// The batches' columns are the plan's outputs, of which only those with the given numbers are
// filled. From now on only the source may run the plan.
BatchSource* source_of_plan(PlanState* plan, const List* columns);

// The same, with the plan's order of rows: its joins are left to PostgreSQL.
BatchSource* ordered_source_of_plan(PlanState* plan, const List* columns);

// Runs a planned SELECT that has no workers, under the active snapshot. `visit` gets its rows.
template <typename Visitor>
void for_each_batch(PlannedStmt* plan, const char* text, Visitor visit) {
  QueryDesc* run = CreateQueryDesc(plan, text, GetActiveSnapshot(), InvalidSnapshot, None_Receiver,
                                   nullptr, nullptr, 0);
  ExecutorStart(run, 0);
  MemoryContext caller = CurrentMemoryContext;
  in_context(run->estate->es_query_cxt, [&] {
    BatchSource* source = source_of_plan(run->planstate, numbers_up_to(run->tupDesc->natts));
    in_context(HLL_NEW_CONTEXT("hll batch"), [&] {
      for (Batch batch{}; source->next(&batch, kBatchRows);) {
        in_context(caller, [&] { visit(batch); });
      }
    });
  });
  ExecutorFinish(run);
  ExecutorEnd(run);
  FreeQueryDesc(run);
}

}  // namespace hll::pg
