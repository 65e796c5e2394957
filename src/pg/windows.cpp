// The aggregates' moving mode, for window frames whose start moves.
#include "core/window.h"

#include "pg/aggregates.h"
#include "pg/datum.h"
#include "pg/parameters.h"
#include "pg/value_hasher.h"

namespace hll::pg {
namespace {

struct Frame {
  explicit Frame(Arena* arena) : rows(arena, work_mem * size_t{1024}) {}

  Window rows;
  bool fixed_log2m = false;
};

Datum push(FunctionCallInfo fcinfo, const View& row) {
  auto* frame = ensure_state<Frame>(fcinfo);
  check(frame->rows.push(row));
  PG_RETURN_POINTER(frame);
}

Datum push_hash(FunctionCallInfo fcinfo, const Params& params, uint64_t hash) {
  uint8_t item[sizeof hash];
  with_item_type(params, [&](auto type) { decltype(type)::store(item, hash); });
  return push(fcinfo, {params, {item, params.item_bytes()}, 1, Kind::kList, Encoding::kList, 0});
}

Sketch total_of(FunctionCallInfo fcinfo) {
  Sketch total(current_arena());
  if (const auto* frame = state_argument<Frame>(fcinfo)) {
    if (frame->fixed_log2m) total.fix_log2m();
    check(frame->rows.total(&total));
  }
  return total;
}

}  // namespace

// A sketch enters the frame.
HLL_FUNCTION(hll_window_push) { return push(fcinfo, view_argument(fcinfo, 1)); }

// A raw value does: (state, value [, log2m]).
HLL_FUNCTION(hll_window_push_value) {
  ValueHasher& hasher = ValueHasher::for_argument(fcinfo, 1);
  const Params params = xxh3_argument(fcinfo, 2);
  if (PG_ARGISNULL(1)) return push(fcinfo, {});
  const Datum frame = push_hash(fcinfo, params, hasher(PG_GETARG_DATUM(1)));
  reinterpret_cast<Frame*>(DatumGetPointer(frame))->fixed_log2m = true;
  return frame;
}

// A hash does: (state, hashval [, up to four parameters]).
HLL_FUNCTION(hll_window_push_hash) {
  const Params params = format1_arguments(fcinfo, 2);
  if (PG_ARGISNULL(1)) return push(fcinfo, Sketch(current_arena(), params).view());
  return push_hash(fcinfo, params, PG_GETARG_INT64(1));
}

// The oldest row leaves.
HLL_FUNCTION(hll_window_pop) {
  state_argument<Frame>(fcinfo)->rows.pop();
  return PG_GETARG_DATUM(0);
}

// The union of the frame.
HLL_FUNCTION(hll_window_final) {
  Sketch total = total_of(fcinfo);
  return return_sketch(fcinfo, total);
}

// Its count.
HLL_FUNCTION(hll_window_count) {
  Sketch total = total_of(fcinfo);
  return count_datum(estimate(Summary::of(total, current_arena())));
}

}  // namespace hll::pg
