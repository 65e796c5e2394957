#include "pg/batch/scan/join_input.h"
#include "pg/batch/rows/inspection.h"
#include "pg/support/scratch.h"

extern "C" {
#include "executor/executor.h"
}

namespace hll::pg {

JoinInput::JoinInput(const HashJoin* join, const List* key_expressions, const List* columns,
                     bool keeps_null_keys, PlanState* plan, SourceMaker source_of,
                     ExprContext* context)
    : key_count(list_length(key_expressions)),
      keys(allocate<Key>(current_arena(), key_count)),
      shape(ExecTypeFromExprList(list_concat_copy(key_expressions, columns))),
      source(source_of(plan, columns_in(as_node(list_concat_copy(key_expressions, columns))))),
      memory_(HLL_NEW_CONTEXT("hll join input")),
      selected_memory_(HLL_NEW_CONTEXT("hll join keys")),
      selection_(NIL, list_concat_copy(key_expressions, columns), context,
                 keeps_null_keys ? 0 : key_count) {
  for (int k = 0; k < key_count; ++k) {
    new (&keys[k]) Key(TupleDescAttr(shape, k)->atttypid, list_nth_oid(join->hashoperators, k),
                       list_nth_oid(join->hashcollations, k));
  }
}

bool JoinInput::read_source(int most) {
  Batch batch{};
  bool found = false;
  MemoryContextReset(memory_);
  in_context(memory_, [&] { found = source->next(&batch, most); });
  selection_.start(found ? batch : Batch{});
  return found;
}

bool JoinInput::next(Batch* batch, int most) {
  if (spilled_ != nullptr) return spilled_->next(batch, most);
  while (selection_.has_more() || read_source(most)) {
    MemoryContextReset(selected_memory_);
    in_context(selected_memory_, [&] { *batch = selection_.next(most); });
    if (batch->count > 0) return true;
  }
  return false;
}

void JoinInput::restart() {
  spilled_ = nullptr;
  selection_.start({});
  source->restart();
}

}  // namespace hll::pg
