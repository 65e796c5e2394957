// The aggregates' support functions.
#include "core/format/state_codec.h"

#include "pg/functions/aggregates.h"
#include "pg/support/parameters.h"

extern "C" {
#include "nodes/execnodes.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
}

namespace hll::pg {
namespace {

// The aggregate's two arguments as a row, if both are columns.
const char* argument_names(FunctionCallInfo fcinfo) {
  const Aggref* call = AggGetAggref(fcinfo);
  if (call == nullptr || list_length(call->args) != 2) return nullptr;
  const List* tables = castNode(AggState, fcinfo->context)->ss.ps.state->es_range_table;
  const char* names[2] = {};
  for (int i = 0; i < 2; ++i) {
    Node* argument = strip_implicit_coercions(
        reinterpret_cast<Node*>(list_nth_node(TargetEntry, call->args, i)->expr));
    if (!IsA(argument, Var)) return nullptr;
    const Var* column = castNode(Var, argument);
    if (column->varnosyn == 0 || column->varattnosyn <= 0) return nullptr;
    const List* columns = rt_fetch(column->varnosyn, tables)->eref->colnames;
    names[i] = quote_identifier(strVal(list_nth(columns, column->varattnosyn - 1)));
  }
  return psprintf("(%s, %s)", names[0], names[1]);
}

// For a call of (state, value).
Accumulator member_accumulator(FunctionCallInfo fcinfo) {
  void*& known = fcinfo->flinfo->fn_extra;
  if (unlikely(known == nullptr)) {
    const MemberType type =
        MemberType::required_of(ValueHasher::type_of_argument(fcinfo, 1), PG_GET_COLLATION());
    known = new (MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof type)) MemberType(type);
  }
  return Accumulator::of_members(static_cast<MemberType*>(known));
}

}  // namespace

MemoryContext group_context(FunctionCallInfo fcinfo) {
  MemoryContext context = nullptr;
  if (AggCheckCallContext(fcinfo, &context) == 0) {
    elog(ERROR, "aggregate support function called outside an aggregate");
  }
  return context;
}

Datum add_unusual_row(FunctionCallInfo fcinfo, Accumulator accumulator) {
  if (PG_ARGISNULL(1) && accumulator.skips_null()) return skip_row(fcinfo);
  auto* state = ensure_state<Sketch>(fcinfo);
  check_row(fcinfo, PG_ARGISNULL(1) ? accumulator.add_null(state)
                                    : accumulator.add(state, PG_GETARG_DATUM(1)));
  PG_RETURN_POINTER(state);
}

void reject_row(FunctionCallInfo fcinfo, Status status) {
  if (status.fault == Fault::kVaryingLog2m) reject_varying_log2m(status, argument_names(fcinfo));
  report_error(status);
}

double estimate_of(Sketch* state) {
  check(state->check_narrowing(current_arena()));
  return estimate(Summary::of(*state, current_arena()));
}

// Adds a raw value: (state, value [, log2m]).
HLL_FUNCTION(hll_agg_trans) { return add_row(fcinfo, value_accumulator(fcinfo)); }

// Adds a value to an exact set.
HLL_FUNCTION(hll_exact_trans) { return add_row(fcinfo, member_accumulator(fcinfo)); }

// Merges a stored sketch.
HLL_FUNCTION(hll_union_trans) { return add_row(fcinfo, Accumulator::of_sketches()); }

AccumulatorMaker maker_of_value_transition(PGFunction transition) {
  if (transition == hll_agg_trans) return value_accumulator;
  if (transition == hll_exact_trans) return member_accumulator;
  return transition == hll_union_trans ? sketch_accumulator : nullptr;
}

// Merges another worker's state. That one is short-lived, so it is never adopted.
HLL_FUNCTION(hll_union_internal) {
  if (PG_ARGISNULL(1)) return skip_row(fcinfo);
  auto* state = ensure_state<Sketch>(fcinfo);
  check(state->merge(*state_argument<Sketch>(fcinfo, 1)));
  PG_RETURN_POINTER(state);
}

// A state as bytes.
HLL_FUNCTION(hll_serialize) {
  Output output = varlena_output();
  state_codec::encode(*state_argument<Sketch>(fcinfo), &output);
  return datum_of(output);
}

// A state from those bytes.
HLL_FUNCTION(hll_deserialize) {
  auto* state = create<Sketch>(current_arena());
  check(state_codec::decode(bytes_of(PG_GETARG_DATUM(0)), state), Source::kBinary);
  PG_RETURN_POINTER(state);
}

// The state as an hll.
HLL_FUNCTION(hll_pack) {
  if (PG_ARGISNULL(0)) PG_RETURN_NULL();
  return return_sketch(fcinfo, *state_argument<Sketch>(fcinfo));
}

// The state's count: 0 for no rows, and NULL for an undefined sketch.
HLL_FUNCTION(hll_count_final) {
  auto* state = state_argument<Sketch>(fcinfo);
  if (state == nullptr) PG_RETURN_INT64(0);
  if (state->kind() == Kind::kUndefined) PG_RETURN_NULL();
  return count_datum(estimate_of(state));
}

}  // namespace hll::pg
