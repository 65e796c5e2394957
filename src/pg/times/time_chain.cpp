#include "pg/times/time_chain.h"
#include "pg/support/catalog.h"
#include "pg/support/guarded.h"
#include "pg/times/link.h"
#include "pg/times/zones.h"

extern "C" {
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
}

namespace hll::pg {

namespace {

Node* call_on(Oid function, List* arguments) { return as_node(call_of(function, arguments)); }

// Rewrites the seconds between two times as the difference of their epochs, since no step of a
// chain can give an interval.
Node* without_differences(Node* expression) {
  return rewrite(expression, [](Node* node) -> Node* {
    const CallParts seconds = call_in(node);
    if (seconds.function != F_EXTRACT_TEXT_INTERVAL ||
        !has_name(word_in(seconds.argument(0)), {"epoch"})) {
      return nullptr;
    }
    const CallParts difference = call_in(seconds.argument(1));
    const bool has_zone = difference.function == F_TIMESTAMPTZ_MI;
    if (!has_zone && difference.function != F_TIMESTAMP_MI) return nullptr;
    List* epochs = NIL;
    foreach_ptr (Node, time, difference.arguments) {
      epochs =
          lappend(epochs, call_on(has_zone ? F_EXTRACT_TEXT_TIMESTAMPTZ : F_EXTRACT_TEXT_TIMESTAMP,
                                  lappend(lappend(NIL, seconds.argument(0)), time)));
    }
    return call_on(F_NUMERIC_SUB, epochs);
  });
}

}  // namespace

bool is_time_chain(Node* node, const Var* time, Overflow overflow) {
  check_stack_depth();
  node = without_relabeling(node);
  if (IsA(node, Var)) return equal(node, time);
  if (IsA(node, NullTest)) {
    return equal(without_relabeling(as_node(castNode(NullTest, node)->arg)), time);
  }
  const Link link = link_of(node);
  return order_of(link) != Order::kInDoubt &&
         (overflow == Overflow::kCaught || exprType(node) != INT4OID) &&
         is_time_chain(link.argument(link.varying), time, overflow);
}

// Only arithmetic counts, whose errors try_arithmetic() can catch.
bool has_safe_arguments(Node* chain) {
  const auto is_of_times = [](Node* node) {
    return is_time_type(exprType(node)) || exprType(node) == INTERVALOID;
  };
  const auto is_of_numbers = [](Node* node) {
    const Oid type = exprType(node);
    return type == INT4OID || type == INT8OID || type == FLOAT8OID || type == NUMERICOID ||
           type == TEXTOID;
  };
  const auto is_safe = [&](Node* node) {
    if (IsA(node, List) || IsA(node, Const) || IsA(node, RelabelType) || IsA(node, NamedArgExpr) ||
        IsA(node, Param) || contain_vars_of_level(node, 0)) {
      return true;
    }
    if (IsA(node, SQLValueFunction)) return is_of_times(node);
    if (IsA(node, CoerceViaIO)) {
      return is_of_numbers(as_node(castNode(CoerceViaIO, node)->arg)) &&
             (is_of_times(node) || is_of_numbers(node));
    }
    const Oid function = call_in(node).function;
    return OidIsValid(function) && function < FirstGenbkiObjectId &&
           (is_of_times(node) || function == F_EXTRACT_TEXT_TIMESTAMPTZ ||
            (is_of_numbers(node) && func_volatile(function) == PROVOLATILE_IMMUTABLE));
  };
  return !has_node(chain, [&](Node* node) { return !is_safe(node); });
}

Node* chain_for(Node* node, const Var* time, Overflow overflow) {
  if (is_time_chain(node, time, overflow)) return node;
  if (Node* same = without_differences(node); is_time_chain(same, time, overflow)) return same;
  const Link link = link_of(node);
  if (link.varying < 0 || !is_time_chain(link.argument(link.varying), time, overflow)) {
    return nullptr;
  }
  const Oid type = link.type_of(link.varying);
  const char* unit = is_time_type(type) ? unit_behind(link) : nullptr;
  if (unit == nullptr) return nullptr;
  Node* local = copy_of(link.argument(link.varying));
  if (type == TIMESTAMPTZOID) local = call_on(F_TIMESTAMP_TIMESTAMPTZ, lappend(NIL, local));
  if (type == DATEOID) local = call_on(F_TIMESTAMP_DATE, lappend(NIL, local));
  Const* name = makeConst(TEXTOID, -1, InvalidOid, -1, CStringGetTextDatum(unit), false, false);
  return call_on(F_DATE_TRUNC_TEXT_TIMESTAMP, lappend(lappend(NIL, name), local));
}

Var* column_rounded_by(Expr* key) {
  check_stack_depth();
  Node* node = without_relabeling(as_node(key));
  if (IsA(node, Var)) {
    return is_time_type(getBaseType(exprType(node))) ? castNode(Var, node) : nullptr;
  }
  if (IsA(node, CoerceToDomain)) return column_rounded_by(castNode(CoerceToDomain, node)->arg);
  const Link link = link_of(node);
  if (link.varying < 0 || link.is_comparison) return nullptr;
  const bool is_year = link.varying == 1 && is_named(link.function, {"extract", "date_part"}) &&
                       has_name(word_in(link.argument(0)), {"year"});
  const bool keeps_order = order_of(link) != Order::kInDoubt || is_year ||
                           (link.varying == 0 && link.function == F_DATE_MI);
  return keeps_order ? column_rounded_by(reinterpret_cast<Expr*>(link.argument(link.varying)))
                     : nullptr;
}

bool rounds_to_months(Node* expression) {
  bool found = false;
  walk(expression, [&](Node* node) {
    const Link link = link_of(node);
    if (link.varying < 0) return true;
    const char* unit =
        is_named(link.function, {"date_trunc"}) ? word_in(link.argument(0)) : unit_behind(link);
    found |= unit != nullptr && has_name(unit, {"month", "quarter", "year"});
    return true;
  });
  return found;
}

List* bounds_in(Node* condition, const Var* time) {
  const Link link = link_of(condition);
  if (!IsA(condition, OpExpr) || link.varying < 0) return NIL;
  if (link.is_comparison) return is_time_chain(condition, time) ? lappend(NIL, condition) : NIL;
  if (!has_name(get_opname(castNode(OpExpr, condition)->opno), {"="})) return NIL;
  List* bounds = NIL;
  for (const char* name : {"<=", ">="}) {
    OpExpr* half = copy_of(castNode(OpExpr, condition));
    half->opno = OpernameGetOprid(
        lappend(lappend(NIL, makeString(pstrdup("pg_catalog"))), makeString(pstrdup(name))),
        link.type_of(0), link.type_of(1));
    half->opfuncid = InvalidOid;
    if (OidIsValid(half->opno) && is_time_chain(as_node(half), time)) {
      bounds = lappend(bounds, half);
    }
  }
  return bounds;
}

TimeSpan range_within(const List* bounds) {
  TimeSpan range = kAllTimes;
  foreach_ptr (Node, bound, bounds) {
    const TimeChain* chain = TimeChain::unless_failing(bound);
    if (chain != nullptr) range = range.intersection(chain->where_true());
  }
  return range;
}

namespace {

// Whether the executor cannot take the node as the parser has made it.
bool needs_planner(Node* node) {
  return IsA(node, NamedArgExpr) || IsA(node, CollateExpr) ||
         (IsA(node, FuncExpr) && list_length(castNode(FuncExpr, node)->args) <
                                     get_func_nargs(castNode(FuncExpr, node)->funcid));
}

// The least and the greatest of a chain's values so far. Numbers can be in either order.
struct Ends {
  Datum first;
  Datum last;
};

}  // namespace

struct TimeChain::Step {
  FmgrInfo function;
  FunctionCallInfo call;
  int varying;
  Order order;
  const pg_tz* zone;
  Oid result_type;
  bool has_null_argument;
  // January 30 at noon and January 31 at dawn are a month before February 28 in the other order. So
  // a shift by months keeps the order only within a day.
  bool shifts_by_months = false;

  NullableDatum of(Datum value) const {
    if (has_null_argument) return {0, true};
    call->args[varying] = {value, false};
    call->isnull = false;
    const Datum result = FunctionCallInvoke(call);
    return {result, call->isnull};
  }

  Time time_in(Datum result) const { return time_of({result, false}, result_type); }

  bool is_near_change(Time first, Time last) const {
    constexpr int64 kBeyondAnyOffset = 26 * USECS_PER_HOUR;
    return rule_at(zone, first - kBeyondAnyOffset).until <= last + kBeyondAnyOffset;
  }

  Datum local_day_of(Time time) const {
    return DirectFunctionCall1(result_type == TIMESTAMPTZOID ? timestamptz_date : timestamp_date,
                               TimestampGetDatum(time));
  }

  // False if the results between the ends are unknown.
  bool apply(Ends* ends) const {
    const Ends given = *ends;
    const NullableDatum first = of(given.first);
    const NullableDatum last = of(given.last);
    *ends = {first.value, last.value};
    if (first.isnull || last.isnull) return false;
    if (given.first == given.last) return true;
    if (order == Order::kInDoubt) return false;
    const Time from = DatumGetTimestamp(given.first);
    const Time to = DatumGetTimestamp(given.last);
    if (order == Order::kKeptAwayFrom && is_near_change(from, to)) return false;
    if (shifts_by_months && local_day_of(from) != local_day_of(to)) return false;
    if (!is_time_type(result_type)) return true;

    const auto include = [&](Datum result) {
      if (time_in(result) < time_in(ends->first)) ends->first = result;
      if (time_in(result) > time_in(ends->last)) ends->last = result;
    };
    include(first.value);
    include(last.value);
    const TimeSpan results{time_in(ends->first), time_in(ends->last)};
    if (results.earliest <= kInfinitePast || results.latest >= kInfiniteFuture) return false;
    if (order == Order::kKeptAwayFrom) return !is_near_change(results.earliest, results.latest);
    for (Time change = from;
         order == Order::kKeptBetween && (change = rule_at(zone, change).until) <= to;) {
      CHECK_FOR_INTERRUPTS();
      include(of(TimestampGetDatum(change - 1)).value);
      include(of(TimestampGetDatum(change)).value);
    }
    return true;
  }
};

TimeChain::TimeChain(Node* chain) : result_type_(getBaseType(exprType(chain))) { add_steps(chain); }

// Each step keeps or reverses the order, so one that overflows anywhere does so at an end.
TimeChain* TimeChain::unless_failing(Node* chain) {
  // Other arguments may call users' functions, whose errors must not be caught here.
  TimeChain* made = has_safe_arguments(chain) ? nullptr : create<TimeChain>(chain);
  const bool is_sound = try_arithmetic([&] {
    if (made == nullptr) made = create<TimeChain>(chain);
    made->at(kOrdinaryTimes.earliest);
    made->at(kOrdinaryTimes.latest);
  });
  return is_sound ? made : nullptr;
}

void TimeChain::add_steps(Node* chain) {
  chain = without_relabeling(chain);
  if (IsA(chain, Var)) time_type_ = getBaseType(exprType(chain));
  // A span is all NULL or has none, so a test of that needs no step.
  if (IsA(chain, Var) || IsA(chain, NullTest)) return;
  const Link link = link_of(chain);
  add_steps(link.argument(link.varying));

  const int count = list_length(link.arguments);
  auto* step =
      create<Step>(Step{{},
                        static_cast<FunctionCallInfo>(palloc0(SizeForFunctionCallInfo(count))),
                        link.varying,
                        order_of(link),
                        session_timezone,
                        exprType(chain),
                        false});
  fmgr_info(link.function, &step->function);
  InitFunctionCallInfoData(*step->call, &step->function, count, link.collation, nullptr, nullptr);
  steps_ = lappend(steps_, step);
  for (int i = 0; i < count; ++i) {
    if (i == link.varying) continue;
    // An error in the planner's folding would leave entries of the catalog's caches pinned.
    Expr* argument = as_expr(link.argument(i));
    argument = has_node(link.argument(i), needs_planner) ? expression_planner(argument)
                                                         : copy_of(argument);
    if (!IsA(argument, Const)) {
      argument = evaluate_expr(argument, exprType(as_node(argument)), -1, InvalidOid);
    }
    step->call->args[i] = {castNode(Const, argument)->constvalue,
                           castNode(Const, argument)->constisnull};
    step->has_null_argument |= castNode(Const, argument)->constisnull && step->function.fn_strict;
  }
  if (step->has_null_argument) return;

  if (const int zone = zone_argument_of(link); zone >= 0) {
    const NullableDatum name = step->call->args[zone];
    step->zone = name.isnull ? nullptr : pg_tzset(TextDatumGetCString(name.value));
    if (step->zone == nullptr) step->order = Order::kInDoubt;
  }
  if (step->order == Order::kDependsOnShift) {
    const ::Interval* shift = DatumGetIntervalP(step->call->args[1].value);
    step->shifts_by_months = shift->month != 0;
    const bool is_local = shift->day != 0 || step->shifts_by_months;
    step->order =
        is_local && step->result_type == TIMESTAMPTZOID ? Order::kKeptAwayFrom : Order::kKept;
    // The days are added to the result of the months, which may lie near a change too.
    if (step->shifts_by_months && step->result_type == TIMESTAMPTZOID &&
        (shift->day != 0 || shift->time != 0)) {
      step->order = Order::kInDoubt;
    }
  }
  keeps_order_ &= step->order == Order::kKept && !step->shifts_by_months;
}

NullableDatum TimeChain::at(Time time) const {
  NullableDatum value = value_of(time, time_type_);
  foreach_ptr (Step, step, steps_) {
    if (!value.isnull) value = step->of(value.value);
  }
  return value;
}

bool TimeChain::are_same(NullableDatum a, NullableDatum b) const {
  if (a.isnull || b.isnull) return a.isnull == b.isnull;
  return result_type_ == NUMERICOID ? datum_image_eq(a.value, b.value, false, -1)
                                    : a.value == b.value;
}

bool TimeChain::is_constant_over(TimeSpan span) const {
  if (span.earliest == span.latest || !OidIsValid(time_type_)) return true;
  if (span.earliest < kOrdinaryTimes.earliest || span.latest > kOrdinaryTimes.latest) return false;
  Ends ends{value_of(span.earliest, time_type_).value, value_of(span.latest, time_type_).value};
  foreach_ptr (Step, step, steps_) {
    if (step->has_null_argument) return true;
    if (!step->apply(&ends)) return false;
  }
  return are_same({ends.first, false}, {ends.last, false});
}

// By bisection: the last time on the way that has the value of the first.
Time TimeChain::last_like(Time from, Time towards, int64 tolerance) const {
  const NullableDatum value = at(from);
  while (std::abs(towards - from) > tolerance) {
    const Time middle = from + (towards - from) / 2;
    (are_same(at(middle), value) ? from : towards) = middle;
  }
  return from;
}

Time TimeChain::turning_point() const {
  if (are_same(at(kOrdinaryTimes.earliest), at(kOrdinaryTimes.latest))) return kNullTime;
  return last_like(kOrdinaryTimes.earliest, kOrdinaryTimes.latest, 1);
}

TimeSpan TimeChain::where_true() const {
  // No step puts a time out of order by more than this.
  const int64 margin = keeps_order_ ? 0 : 4 * USECS_PER_DAY * list_length(steps_);
  const Time turn = turning_point();
  if (turn == kNullTime) return kAllTimes;
  if (is_true_early()) return {kInfinitePast, turn + margin};
  return {turn + 1 - margin, kInfiniteFuture};
}

TimeSpan TimeChain::span_around(Time time) const {
  constexpr int64 kLongestPeriod = 400 * USECS_PER_DAY;
  return {last_like(time, time - kLongestPeriod, USECS_PER_SEC),
          last_like(time, time + kLongestPeriod, USECS_PER_SEC)};
}

}  // namespace hll::pg
