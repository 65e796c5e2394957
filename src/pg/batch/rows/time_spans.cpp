#include "pg/batch/rows/time_spans.h"
#include "pg/batch/rows/cache.h"
#include "pg/batch/rows/general_expressions.h"
#include "pg/batch/rows/inspection.h"
#include "pg/support/scratch.h"
#include "pg/times/span_finder.h"
#include "pg/times/time_chain.h"

extern "C" {
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "port/pg_bitutils.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

// Adds chains that change whenever the expression does. False if there are none such.
bool find_chains(Expr* expression, const Var* time, List** chains) {
  check_stack_depth();
  if (is_scalar(expression)) return true;
  if (IsA(expression, Var)) return false;
  if (Node* chain = chain_for(as_node(expression), time, Overflow::kCaught)) {
    *chains = lappend(*chains, chain);
    return true;
  }
  const List* arguments = eager_arguments_of(expression);
  foreach_ptr (Expr, argument, arguments) {
    if (!find_chains(argument, time, chains)) return false;
  }
  return arguments != NIL && !calls_users_function(as_node(expression));
}

List* chains_in(Expr* expression) {
  const List* columns = vars_in(as_node(expression));
  const Var* time = linitial_node(Var, columns);
  List* chains = NIL;
  const bool found = list_length(columns) == 1 &&
                     (time->vartype == TIMESTAMPOID || time->vartype == TIMESTAMPTZOID) &&
                     find_chains(expression, time, &chains);
  return found ? chains : NIL;
}

class TimeSpans final : public Cache {
 public:
  TimeSpans(Expr* expression, Expression* uncached, ExprContext* context)
      : Cache(expression, uncached, context), expression_(expression) {}

 private:
  struct Span {
    Time first;
    uint64 length;
    Datum result;

    bool holds(Time time) const { return static_cast<uint64>(time) - first < length; }
  };
  // A slot is no wider than the usual span, so it seldom meets more than two.
  struct Slot {
    Span spans[2];
  };

  static constexpr size_t kMostSlots = 32768;

  void start() override {
    finder_ = nullptr;
    slots_ = allocate_zeroed<Slot>();
    slot_count_ = 1;
    spans_found_ = 0;
  }

  Slot& slot_for(Time time) const { return slots_[(time >> slot_bits_) & (slot_count_ - 1)]; }
  const Span& span_for(Time time) const {
    const Slot& slot = slot_for(time);
    return slot.spans[!slot.spans[0].holds(time)];
  }

  // The chains' other arguments are evaluated only once a row has shown that they can be.
  void start_finder() {
    Node* chains = rewrite(as_node(chains_in(expression_)), [&](Node* node) -> Node* {
      auto* part = reinterpret_cast<Expr*>(node);
      if (IsA(node, List) || !is_scalar(part)) return nullptr;
      const Storage storage = Storage::of(exprType(node));
      const NullableDatum value = scalar_expression(part, context_)->evaluate_once();
      return as_node(makeConst(exprType(node), exprTypmod(node), exprCollation(node),
                               storage.length, value.value, value.isnull, storage.by_value));
    });
    finder_ = create<SpanFinder>(castNode(List, chains));
  }

  void place(const Span& span, Time time) {
    Slot& slot = slot_for(time);
    if (slot.spans[0].holds(time)) return;
    slot.spans[1] = slot.spans[0];
    slot.spans[0] = span;
  }

  void add(const Span& span, Time time) {
    if (++spans_found_ > slot_count_ && slot_count_ < kMostSlots &&
        8 * slot_count_ * sizeof(Slot) < room()) {
      slot_count_ *= 8;
      pfree(slots_);
      slots_ = static_cast<Slot*>(MemoryContextAllocZero(memory(), slot_count_ * sizeof(Slot)));
    }
    slot_bits_ = pg_leftmost_one_pos64(finder_->longest());
    for (const Time within : {time, span.first, span.first + static_cast<Time>(span.length) - 1}) {
      place(span, within);
    }
  }

  // Returns whether the time's span is now known.
  pg_noinline bool learn(Time time) {
    if (finder_ != nullptr && !finder_->can_afford_a_span()) return false;
    const Datum datum = TimestampGetDatum(time);
    const Vector column{&datum, nullptr};
    Batch one_row{&column, 1};
    const Vector computed = uncached_->evaluate(one_row, Rows::first(1));
    NullableDatum result{computed.values[0], computed.is_null(0)};
    if (finder_ == nullptr) in_context(memory(), [&] { start_finder(); });
    const TimeSpan span = finder_->span_around(time);
    if (span.is_empty() || result.isnull || !keep(&result)) return false;
    add({span.earliest, static_cast<uint64>(span.latest - span.earliest + 1), result.value}, time);
    return true;
  }

  // As in a table whose rows came in the order of their times.
  bool fill_from_one_span(const Datum* times, Rows rows) {
    const Span span = span_for(DatumGetTimestamp(times[rows.positions[0]]));
    if (!span.holds(DatumGetTimestamp(times[rows.end()[-1]]))) return false;
    bool holds_all = true;
    rows.for_each([&](int row) { holds_all &= span.holds(DatumGetTimestamp(times[row])); });
    std::fill(result_.values, result_.values + rows.end()[-1] + 1, span.result);
    return holds_all;
  }

  Vector look_up(Batch& batch, Rows rows) override {
    const Vector times = batch.columns[0];
    if (finder_ != nullptr) finder_->earn(rows.count);
    if (times.nulls == nullptr && fill_from_one_span(times.values, rows)) {
      return result_.vector(false);
    }
    // The results of spans that have lost their slots are freed by starting afresh.
    if (spans_found_ > 4 * slot_count_ && room() == 0) {
      pause(0);
      return uncached_->evaluate(batch, rows);
    }
    uint16 positions[kBatchRows];
    const Rows unknown = rows.where(positions, [&](int row) {
      if (times.is_null(row)) return true;
      const Time time = DatumGetTimestamp(times.values[row]);
      if (unlikely(!span_for(time).holds(time)) && !learn(time)) return true;
      result_.values[row] = span_for(time).result;
      return false;
    });
    std::fill_n(result_.nulls, batch.count, false);
    return result_.vector(compute(batch, unknown));
  }

  Expr* expression_;
  SpanFinder* finder_ = nullptr;
  Slot* slots_ = nullptr;
  int slot_bits_ = 0;
  size_t slot_count_ = 0;
  size_t spans_found_ = 0;
};

}  // namespace

bool rounds_time(Expr* expression) { return chains_in(expression) != NIL; }

Expression* with_time_spans(Expr* expression, Expression* uncached, ExprContext* context) {
  return create<TimeSpans>(expression, uncached, context);
}

}  // namespace hll::pg
