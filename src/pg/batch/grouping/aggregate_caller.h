// Calling an aggregate's support functions from outside PostgreSQL's Agg node.
#pragma once

#include "pg/support/nodes.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace hll::pg {

// Support functions ask AggCheckCallContext() for their group's memory, and that reads one field of
// an AggState. This is an AggState with only that field. So it must not be given a function that
// asks for more, as with AggGetAggref() or AggRegisterCallback().
class AggregateCaller {
 public:
  AggregateCaller() : node_(makeNode(AggState)) { node_->curaggcontext = makeNode(ExprContext); }

  void set_group_memory(MemoryContext memory) {
    node_->curaggcontext->ecxt_per_tuple_memory = memory;
  }

  // Without `row`, the arguments after the state are NULL.
  NullableDatum call(FmgrInfo* function, Oid collation, NullableDatum state,
                     const NullableDatum* row = nullptr) {
    Assert(function->fn_nargs <= 3);
    LOCAL_FCINFO(fcinfo, 3);
    InitFunctionCallInfoData(*fcinfo, function, function->fn_nargs, collation, as_node(node_),
                             nullptr);
    fcinfo->args[0] = state;
    for (int i = 1; i < function->fn_nargs; ++i) {
      fcinfo->args[i] = row == nullptr ? NullableDatum{0, true} : row[i - 1];
    }
    const Datum result = FunctionCallInvoke(fcinfo);
    return {result, fcinfo->isnull};
  }

 private:
  AggState* node_;
};

}  // namespace hll::pg
