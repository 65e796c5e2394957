// The aggregates' support functions. Every state but the moving one is a Sketch, so users can pair
// any transition function with any final function, as they do with postgresql-hll's.
#include <cmath>

#include "core/redis.h"
#include "core/state_codec.h"

#include "pg/aggregates.h"
#include "pg/datum.h"
#include "pg/parameters.h"
#include "pg/value_hasher.h"

extern "C" {
#include "nodes/execnodes.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
}

namespace hll::pg {
namespace {

// Parameters may differ from row to row. Taking the coarsest keeps row order out of the result.
template <typename Item>
Datum add_row(FunctionCallInfo fcinfo, const Params& params, uint64_t hash) {
  auto* state = ensure_state<Sketch>(fcinfo);
  check(state->admit(params));
  state->add<Item>(hash);
  PG_RETURN_POINTER(state);
}

Datum merge_row(FunctionCallInfo fcinfo, const View& row) {
  auto* state = ensure_state<Sketch>(fcinfo);
  check(state->merge(row));
  PG_RETURN_POINTER(state);
}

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

// The two below take a group's first row, NULLs, and parameters that need checking. They are kept
// out of line so that the usual row needs no stack frame.
pg_noinline Datum add_unusual_value(FunctionCallInfo fcinfo, ValueHasher& hasher) {
  const Params params = xxh3_argument(fcinfo, 2);
  if (PG_ARGISNULL(1)) return skip_row(fcinfo);
  auto* state = ensure_state<Sketch>(fcinfo);
  state->fix_log2m();
  const Status status = state->admit(params);
  if (status.fault == Fault::kVaryingLog2m) reject_varying_log2m(status, argument_names(fcinfo));
  check(status);
  state->add<Token>(hasher(PG_GETARG_DATUM(1)));
  PG_RETURN_POINTER(state);
}

pg_noinline Datum add_unusual_hash(FunctionCallInfo fcinfo) {
  const Params params = format1_arguments(fcinfo, 2);
  if (PG_ARGISNULL(1)) return merge_row(fcinfo, Sketch(current_arena(), params).view());
  return add_row<WholeHash>(fcinfo, params, PG_GETARG_INT64(1));
}

// NULL for no rows, and for an undefined sketch.
template <typename Convert>
Datum return_estimate(FunctionCallInfo fcinfo, Convert convert) {
  auto* state = state_argument<Sketch>(fcinfo);
  if (state == nullptr || state->kind() == Kind::kUndefined) PG_RETURN_NULL();
  check(state->check_narrowing(current_arena()));
  return convert(estimate(Summary::of(*state, current_arena())));
}

}  // namespace

MemoryContext group_context(FunctionCallInfo fcinfo) {
  MemoryContext context = nullptr;
  if (AggCheckCallContext(fcinfo, &context) == 0) {
    elog(ERROR, "aggregate support function called outside an aggregate");
  }
  return context;
}

// Adds a raw value: (state, value [, log2m]).
HLL_FUNCTION(hll_agg_trans) {
  ValueHasher& hasher = ValueHasher::for_argument(fcinfo, 1);
  auto* state = state_argument<Sketch>(fcinfo);
  if (unlikely(
          state == nullptr || PG_ARGISNULL(1) ||
          (PG_NARGS() > 2 && (PG_ARGISNULL(2) || PG_GETARG_INT32(2) != state->params().log2m)))) {
    return add_unusual_value(fcinfo, hasher);
  }
  state->add<Token>(hasher(PG_GETARG_DATUM(1)));
  PG_RETURN_POINTER(state);
}

// Adds a text as PFADD would.
HLL_FUNCTION(hll_redis_trans) {
  if (PG_ARGISNULL(1)) return skip_row(fcinfo);
  return add_row<Token>(fcinfo, kRedisParams,
                        redis::hash_element(as_utf8(bytes_of(PG_GETARG_DATUM(1)))));
}

// Adds a hash: (state, hashval [, up to four parameters]). A NULL still makes an empty sketch.
HLL_FUNCTION(hll_add_trans0) {
  auto* state = state_argument<Sketch>(fcinfo);
  if (unlikely(state == nullptr || PG_ARGISNULL(1) ||
               !repeats_format1_arguments(fcinfo, 2, state->params()))) {
    return add_unusual_hash(fcinfo);
  }
  state->add<WholeHash>(PG_GETARG_INT64(1));
  PG_RETURN_POINTER(state);
}
HLL_ALIAS(hll_add_trans1, hll_add_trans0)
HLL_ALIAS(hll_add_trans2, hll_add_trans0)
HLL_ALIAS(hll_add_trans3, hll_add_trans0)
HLL_ALIAS(hll_add_trans4, hll_add_trans0)

// Merges a stored sketch.
HLL_FUNCTION(hll_union_trans) {
  if (PG_ARGISNULL(1)) return skip_row(fcinfo);
  const Bytes stored = bytes_of(PG_GETARG_DATUM(1));
  // hll_union_agg(hll_of(x)) is how distributed queries build sketches, so it has a short cut.
  auto* state = state_argument<Sketch>(fcinfo);
  const Token::Word token =
      state == nullptr ? 0 : format2::singleton_token(stored, state->params());
  if (token == 0) return merge_row(fcinfo, view_of(stored));
  state->add_token(token);
  PG_RETURN_POINTER(state);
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
  auto* state = new (allocate<Sketch>(current_arena(), 1)) Sketch(current_arena());
  check(state_codec::decode(bytes_of(PG_GETARG_DATUM(0)), state), Source::kBinary);
  PG_RETURN_POINTER(state);
}

// The state as an hll.
HLL_FUNCTION(hll_pack) {
  if (PG_ARGISNULL(0)) PG_RETURN_NULL();
  return return_sketch(fcinfo, *state_argument<Sketch>(fcinfo));
}

// The state's count, 0 for no rows.
HLL_FUNCTION(hll_count_final) {
  if (PG_ARGISNULL(0)) PG_RETURN_INT64(0);
  return return_estimate(fcinfo, count_datum);
}

// The state's estimate.
HLL_FUNCTION(hll_card_unpacked) {
  return return_estimate(fcinfo, [](double count) { return Float8GetDatum(count); });
}

// The state's estimate, rounded down.
HLL_FUNCTION(hll_floor_card_unpacked) {
  return return_estimate(fcinfo, [](double count) { return count_datum(std::floor(count)); });
}

// The state's estimate, rounded up.
HLL_FUNCTION(hll_ceil_card_unpacked) {
  return return_estimate(fcinfo, [](double count) { return count_datum(std::ceil(count)); });
}

}  // namespace hll::pg
