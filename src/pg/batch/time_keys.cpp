// Each result comes from PostgreSQL's own function, and is reused over the span in which it cannot
// change: one step of the local clock, cut short at any change of the zone's offset.
#include <algorithm>

#include "pg/batch/time_keys.h"
#include "pg/support/nodes.h"
#include "pg/times/zones.h"

extern "C" {
#include "catalog/pg_type.h"
#include "parser/scansup.h"
#include "pgtime.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

// Spans are kept only within this distance of the year 2000, so that their ends are in range.
constexpr int64 kReach = USECS_PER_DAY * 365 * 1000;

// How a function's result depends on its time argument.
struct Clock {
  int argument;  // Which one is the time.
  int64 step;    // The result changes only at multiples of this, in local time from the origin.
  int64 origin = 0;
  const pg_tz* zone = nullptr;
  bool shifts = false;  // Within a step the result is the time plus a constant, not a constant.
};

struct Span {
  int64 first;
  uint64 length;
  int64 result;  // Less the time, if the clock shifts.

  bool holds(int64 time) const { return static_cast<uint64>(time) - first < length; }
};

class TimeKey final : public Expression {
 public:
  TimeKey(const Call& call, const Clock& clock)
      : clock_(clock),
        time_(call.compiled[clock.argument]),
        length_(clock.step == 1 ? sizeof(int32) : sizeof(int64)),
        slot_bits_(63 - __builtin_clzll(clock.step)),
        context_(CurrentMemoryContext),
        slots_(allocate_zeroed<Slot>()) {
    const int count = list_length(call.arguments);
    fmgr_info(call.function, &function_);
    call_ = static_cast<FunctionCallInfo>(palloc0(SizeForFunctionCallInfo(count)));
    InitFunctionCallInfoData(*call_, &function_, count, call.collation, nullptr, nullptr);
    for (int i = 0; i < count; ++i) {
      if (i != clock.argument) call_->args[i].value = castNode(Const, call.argument(i))->constvalue;
    }
    session_zone_ = session_timezone;
    row_by_row_ = call.row_by_row;
  }

  Vector evaluate(Batch& batch, Rows rows) override {
    // Between two fetches from a cursor, the session may have changed its time zone.
    if (session_timezone != session_zone_) return row_by_row_->evaluate(batch, rows);
    const Vector times = time_->evaluate(batch, rows);
    rows = rows.before(batch.count);
    credit_ = std::min<int64>(credit_ + rows.count, kMostSlots * kCostOfSpan);
    const int64 shift_mask = clock_.shifts ? -1 : 0;
    for (const int row : rows) {
      if (times.is_null(row)) continue;
      const int64 time = widened(times.values[row], length_);
      const Slot& slot = slot_for(time);
      const Span& span = slot.spans[!slot.spans[0].holds(time)];
      result_[row] = likely(span.holds(time)) ? span.result + (time & shift_mask) : look_up(time);
    }
    return {result_, times.nulls};
  }

 private:
  // A slot is at most one step wide, so it seldom meets more than two spans.
  struct Slot {
    Span spans[2];
  };
  static constexpr size_t kMostSlots = 4096;
  // Each row earns one credit, and finding a span costs this many. So where spans are rarely used
  // twice, finding them stays a small share of the work.
  static constexpr int kCostOfSpan = 16;

  Slot& slot_for(int64 time) const { return slots_[(time >> slot_bits_) & (slot_count_ - 1)]; }

  int64 call(int64 time) {
    call_->args[clock_.argument].value = Int64GetDatum(time);
    return DatumGetInt64(FunctionCallInvoke(call_));
  }

  Span span_around(int64 time, int64 result) {
    const int64 offset = rule_at(clock_.zone, time).offset;
    int64 first = floor_to(time + offset - clock_.origin, clock_.step) - offset + clock_.origin;
    int64 end = first + clock_.step;
    int64 until = rule_at(clock_.zone, first).until;
    for (; until <= time; until = rule_at(clock_.zone, first).until) first = until;
    end = std::min(end, until);

    const auto kept = [&](int64 at, int64 value) { return clock_.shifts ? value - at : value; };
    const auto agrees = [&](int64 at) {
      return at == time || kept(at, call(at)) == kept(time, result);
    };
    // A zone's name can also be an abbreviation, which means another offset.
    if (!agrees(first) || !agrees(end - 1)) return {time, 1, kept(time, result)};
    return {first, static_cast<uint64>(end - first), kept(time, result)};
  }

  pg_noinline Datum look_up(int64 time) {
    const int64 result = call(time);
    if (credit_ < kCostOfSpan || time < -kReach || time > kReach) return result;
    credit_ -= kCostOfSpan;
    if (++spans_found_ > 2 * slot_count_ && slot_count_ < kMostSlots) {
      slot_count_ *= 8;
      pfree(slots_);
      slots_ = static_cast<Slot*>(MemoryContextAllocZero(context_, slot_count_ * sizeof(Slot)));
    }
    Slot& slot = slot_for(time);
    slot.spans[1] = slot.spans[0];
    slot.spans[0] = span_around(time, result);
    return result;
  }

  Clock clock_;
  Expression* time_;
  Expression* row_by_row_;
  int length_;
  int slot_bits_;
  MemoryContext context_;
  const pg_tz* session_zone_;
  FmgrInfo function_{};
  FunctionCallInfo call_;
  Slot* slots_;
  size_t slot_count_ = 1;
  size_t spans_found_ = 0;
  int64 credit_ = 0;
  Datum result_[kBatchRows];
};

Datum constant(const Call& call, int position) {
  return castNode(Const, call.argument(position))->constvalue;
}

// 0 for a unit too short to be worth it, or unknown.
int64 step_of_unit(Datum name) {
  const char* spelled = TextDatumGetCString(name);
  int unit = 0;
  if (DecodeUnits(0, downcase_truncate_identifier(spelled, strlen(spelled), false), &unit) !=
      UNITS) {
    return 0;
  }
  switch (unit) {
    case DTK_MICROSEC:
    case DTK_MILLISEC: return 0;
    case DTK_SECOND: return USECS_PER_SEC;
    case DTK_MINUTE: return USECS_PER_MINUTE;
    case DTK_HOUR: return USECS_PER_HOUR;
    default: return USECS_PER_DAY;
  }
}

Clock in_named_zone(Clock clock, Datum name) {
  const char* spelled = TextDatumGetCString(name);
  clock.zone = pg_tzset(spelled);
  if (clock.zone == nullptr) clock.step = 0;
  return clock;
}

Clock of_bins(const Call& call) {
  const ::Interval* stride = DatumGetIntervalP(constant(call, 0));
  const int64 origin = DatumGetTimestamp(constant(call, 2));
  const auto is_near = [](int64 time) { return time > -kReach && time < kReach; };
  const bool usable = stride->month == 0 && stride->day >= 0 && stride->day < 10000 &&
                      is_near(stride->time) && is_near(origin);
  const int64 step = usable ? stride->day * USECS_PER_DAY + stride->time : 0;
  return {1, step >= USECS_PER_SEC ? step : 0, origin};
}

// Its step is 0 for any other function.
Clock clock_of(const Call& call) {
  switch (call.function) {
    case F_DATE_TIMESTAMP: return {0, USECS_PER_DAY};
    case F_DATE_TIMESTAMPTZ: return {0, USECS_PER_DAY, 0, session_timezone};
    case F_TIMESTAMPTZ_DATE:
    case F_TIMESTAMP_DATE: return {0, 1};
    case F_DATE_TRUNC_TEXT_TIMESTAMP: return {1, step_of_unit(constant(call, 0))};
    case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
      return {1, step_of_unit(constant(call, 0)), 0, session_timezone};
    case F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT:
      return in_named_zone({1, step_of_unit(constant(call, 0))}, constant(call, 2));
    case F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP:
    case F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ: return of_bins(call);
    case F_TIMESTAMP_TIMESTAMPTZ: return {0, 7 * USECS_PER_DAY, 0, session_timezone, true};
    case F_TIMEZONE_TEXT_TIMESTAMPTZ:
      return in_named_zone({1, 7 * USECS_PER_DAY, 0, nullptr, true}, constant(call, 0));
    default: return {0, 0};
  }
}

}  // namespace

Expression* time_key_for(const Call& call) {
  // The time is the only argument, or else the second. The others must be constants.
  const int time = std::min(list_length(call.arguments) - 1, 1);
  for (int i = 0; i < list_length(call.arguments); ++i) {
    Expr* argument = call.argument(i);
    if (i != time && (!IsA(argument, Const) || castNode(Const, argument)->constisnull)) {
      return nullptr;
    }
  }
  const Clock clock = clock_of(call);
  return clock.step == 0 ? nullptr : create<TimeKey>(call, clock);
}

}  // namespace hll::pg
