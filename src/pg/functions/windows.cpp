// The aggregates' moving mode, for window frames whose start moves.
#include "core/sketch/window.h"

#include "pg/functions/aggregates.h"

namespace hll::pg {
namespace {

struct Frame {
  explicit Frame(Arena* arena) : rows(arena, work_mem * size_t{1024}), sets(arena) {}

  Window rows;
  Sketch sets;  // The union of the rows that are exact sets. Nothing can be taken out of it.
  bool fixed_log2m = false;
};

Sketch total_of(FunctionCallInfo fcinfo) {
  Sketch total(current_arena());
  if (const auto* frame = state_argument<Frame>(fcinfo)) {
    if (frame->fixed_log2m) total.fix_log2m();
    check(frame->rows.total(&total));
    check(total.merge(frame->sets));
  }
  return total;
}

}  // namespace

Datum push_row(FunctionCallInfo fcinfo, Accumulator accumulator) {
  auto* frame = ensure_state<Frame>(fcinfo);
  frame->fixed_log2m = accumulator.fixes_log2m();
  uint64_t item = 0;
  const View row = accumulator.view(fcinfo->args[1], &item);
  check(row.kind == Kind::kSet ? frame->sets.merge(row) : frame->rows.push(row));
  PG_RETURN_POINTER(frame);
}

// A sketch enters the frame.
HLL_FUNCTION(hll_window_push) { return push_row(fcinfo, Accumulator::of_sketches()); }

// A raw value enters the frame: (state, value [, log2m]).
HLL_FUNCTION(hll_window_push_value) { return push_row(fcinfo, value_accumulator(fcinfo)); }

// The oldest row leaves. NULL makes PostgreSQL start the frame again.
HLL_FUNCTION(hll_window_pop) {
  auto* frame = state_argument<Frame>(fcinfo);
  if (frame->sets.kind() == Kind::kSet) PG_RETURN_NULL();
  frame->rows.pop();
  return PG_GETARG_DATUM(0);
}

// The union of the frame.
HLL_FUNCTION(hll_window_final) {
  Sketch total = total_of(fcinfo);
  return return_sketch(fcinfo, total);
}

// The count of the frame.
HLL_FUNCTION(hll_window_count) {
  Sketch total = total_of(fcinfo);
  return count_datum(estimate_of(&total));
}

}  // namespace hll::pg
