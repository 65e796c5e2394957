#include "pg/times/time_chain.h"
#include "pg/support/catalog.h"
#include "pg/times/zones.h"

extern "C" {
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/scansup.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
}

namespace hll::pg {

// What a call does to the order of its varying argument.
enum class Order : uint8_t {
  kInDoubt,
  kKept,            // Or reversed.
  kKeptBetween,     // Between any two changes of the zone's offset.
  kKeptAwayFrom,    // Only far from them, since a local time can be skipped or come twice.
  kDependsOnShift,  // It adds an interval.
};

namespace {

// A call of one of PostgreSQL's functions, of which one argument has columns.
struct Link {
  Oid function = InvalidOid;
  Oid collation = InvalidOid;
  List* arguments = NIL;
  int varying = -1;
  bool is_comparison = false;

  Node* argument(int index) const { return static_cast<Node*>(list_nth(arguments, index)); }
  Oid type_of(int index) const { return getBaseType(exprType(argument(index))); }
};

bool is_time_type(Oid type) {
  return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

bool has_name(const char* name, std::initializer_list<const char*> names) {
  return std::any_of(names.begin(), names.end(),
                     [=](const char* each) { return strcmp(name, each) == 0; });
}

Node* without_relabeling(Node* node) {
  while (IsA(node, RelabelType)) node = as_node(castNode(RelabelType, node)->arg);
  return node;
}

Link link_of(Node* node) {
  Link link;
  if (IsA(node, FuncExpr)) {
    const FuncExpr* call = castNode(FuncExpr, node);
    link = Link{call->funcid, call->inputcollid, call->args};
  } else if (IsA(node, OpExpr)) {
    const OpExpr* call = castNode(OpExpr, node);
    link = {get_opcode(call->opno), call->inputcollid, call->args};
    link.is_comparison = has_name(get_opname(call->opno), {"<", "<=", ">", ">="});
  }
  for (int i = 0; i < list_length(link.arguments); ++i) {
    if (IsA(link.argument(i), NamedArgExpr)) return {};
    if (!contain_vars_of_level(link.argument(i), 0)) continue;
    if (link.varying >= 0) return {};
    link.varying = i;
  }
  return link.function < FirstGenbkiObjectId && link.varying >= 0 ? link : Link{};
}

// Of a constant text, in lower case. Else "".
const char* word_in(Node* node) {
  if (!IsA(node, Const) || castNode(Const, node)->constisnull || exprType(node) != TEXTOID) {
    return "";
  }
  const char* word = TextDatumGetCString(castNode(Const, node)->constvalue);
  return downcase_identifier(word, static_cast<int>(strlen(word)), false, false);
}

Order order_of_times(const Link& link) {
  const Oid type = link.type_of(link.varying);
  const bool has_zone = type == TIMESTAMPTZOID;
  if (link.is_comparison) {
    return type == TIMESTAMPOID && link.type_of(1 - link.varying) == TIMESTAMPTZOID
               ? Order::kKeptAwayFrom
               : Order::kKept;
  }
  const char* name = get_func_name(link.function);
  if (link.varying == 1) {
    if (has_name(name, {"date_trunc"})) return has_zone ? Order::kKeptBetween : Order::kKept;
    if (has_name(name, {"timezone"}) && link.type_of(0) == TEXTOID) {
      return has_zone ? Order::kKeptBetween : Order::kKeptAwayFrom;
    }
    const bool is_epoch =
        has_name(name, {"extract", "date_part"}) && has_name(word_in(link.argument(0)), {"epoch"});
    return is_epoch || has_name(name, {"date_bin", "timezone"}) ? Order::kKept : Order::kInDoubt;
  }
  if (link.varying != 0) return Order::kInDoubt;
  if (list_length(link.arguments) == 1 && has_name(name, {"date", "timestamp", "timestamptz"})) {
    if (has_zone) return Order::kKeptBetween;
    return link.function == F_TIMESTAMPTZ_TIMESTAMP ? Order::kKeptAwayFrom : Order::kKept;
  }
  if (has_name(name, {"timestamp_pl_interval", "timestamp_mi_interval", "timestamptz_pl_interval",
                      "timestamptz_mi_interval"})) {
    return Order::kDependsOnShift;
  }
  return has_name(name, {"date_pl_interval", "date_mi_interval", "date_pli", "date_mii"})
             ? Order::kKept
             : Order::kInDoubt;
}

Order order_of_numbers(const Link& link) {
  const char* name = get_func_name(link.function);
  const bool is_kept =
      link.is_comparison ||
      (list_length(link.arguments) == 1 &&
       has_name(name, {"floor", "ceil", "ceiling", "round", "trunc", "int4", "int8", "float8",
                       "numeric", "to_timestamp"})) ||
      has_name(name, {"numeric_mul", "numeric_add", "numeric_sub", "float8mul", "float8pl",
                      "float8mi", "int8mul", "int84mul", "int8pl", "int84pl", "int8mi", "int84mi",
                      "int4mul", "int4pl", "int4mi"}) ||
      (link.varying == 0 &&
       has_name(name, {"numeric_div", "float8div", "int8div", "int84div", "int4div"}));
  return is_kept ? Order::kKept : Order::kInDoubt;
}

Order order_of(const Link& link) {
  if (link.varying < 0) return Order::kInDoubt;
  const Oid type = link.type_of(link.varying);
  if (is_time_type(type)) return order_of_times(link);
  return type == NUMERICOID || type == FLOAT8OID || type == INT8OID || type == INT4OID
             ? order_of_numbers(link)
             : Order::kInDoubt;
}

// The shortest unit of the local clock that such a call looks at, or null.
const char* unit_behind(const Link& link) {
  if (link.varying == 1 && is_named(link.function, {"extract", "date_part"})) {
    const char* field = word_in(link.argument(0));
    if (has_name(field, {"minute", "hour", "month", "quarter", "year"})) return field;
    const bool is_of_day = has_name(field, {"day", "dow", "isodow", "doy", "week", "isoyear"});
    return is_of_day ? "day" : nullptr;
  }
  const char* format =
      link.varying == 0 && is_named(link.function, {"to_char"}) ? word_in(link.argument(1)) : "";
  const auto has_any = [=](std::initializer_list<const char*> patterns) {
    return std::any_of(patterns.begin(), patterns.end(),
                       [=](const char* each) { return strstr(format, each) != nullptr; });
  };
  if (format[0] == '\0' || has_any({"ss", "ms", "us", "ff", "tz", "of"})) return nullptr;
  if (has_any({"mi"})) return "minute";
  if (has_any({"hh", "am", "pm", "a.m", "p.m"})) return "hour";
  return has_any({"d", "w", "j", "i"}) ? "day" : "month";
}

Node* call_on(Oid function, List* arguments) {
  return as_node(makeFuncExpr(function, get_func_rettype(function), arguments, InvalidOid,
                              InvalidOid, COERCE_EXPLICIT_CALL));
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

bool has_safe_arguments(Node* chain) {
  bool is_safe = true;
  walk(chain, [&](Node* node) {
    if (IsA(node, List) || IsA(node, Const) || contain_vars_of_level(node, 0)) return true;
    const auto is_users = [](Oid function, void* /*unused*/) {
      return function >= FirstGenbkiObjectId;
    };
    const bool is_plain =
        IsA(node, Param) || IsA(node, SQLValueFunction) || IsA(node, FuncExpr) || IsA(node, OpExpr);
    is_safe &= is_plain && (is_time_type(exprType(node)) || exprType(node) == INTERVALOID) &&
               !check_functions_in_node(node, is_users, nullptr);
    return is_safe;
  });
  return is_safe;
}

Node* chain_for(Node* node, const Var* time, Overflow overflow) {
  if (is_time_chain(node, time, overflow)) return node;
  const Link link = link_of(node);
  if (link.varying < 0 || !is_time_chain(link.argument(link.varying), time, overflow))
    return nullptr;
  const Oid type = link.type_of(link.varying);
  const char* unit = is_time_type(type) ? unit_behind(link) : nullptr;
  if (unit == nullptr) return nullptr;
  Node* local = copy_of(link.argument(link.varying));
  if (type == TIMESTAMPTZOID) local = call_on(F_TIMESTAMP_TIMESTAMPTZ, lappend(NIL, local));
  if (type == DATEOID) local = call_on(F_TIMESTAMP_DATE, lappend(NIL, local));
  Const* name = makeConst(TEXTOID, -1, InvalidOid, -1, CStringGetTextDatum(unit), false, false);
  return call_on(F_DATE_TRUNC_TEXT_TIMESTAMP, lappend(lappend(NIL, name), local));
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

namespace {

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
    Expr* argument = expression_planner(reinterpret_cast<Expr*>(link.argument(i)));
    if (!IsA(argument, Const)) {
      argument = evaluate_expr(argument, exprType(as_node(argument)), -1, InvalidOid);
    }
    step->call->args[i] = {castNode(Const, argument)->constvalue,
                           castNode(Const, argument)->constisnull};
    step->has_null_argument |= castNode(Const, argument)->constisnull;
  }
  if (step->has_null_argument) return;

  const int zone = link.function == F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT ? 2 : 0;
  if (zone > 0 || link.function == F_TIMEZONE_TEXT_TIMESTAMPTZ ||
      link.function == F_TIMEZONE_TEXT_TIMESTAMP) {
    step->zone = pg_tzset(TextDatumGetCString(step->call->args[zone].value));
    if (step->zone == nullptr) step->order = Order::kInDoubt;
  }
  if (step->order == Order::kDependsOnShift) {
    // January 30 at noon and January 31 at dawn are a month before February 28 in the other order.
    const ::Interval* shift = DatumGetIntervalP(step->call->args[1].value);
    step->order = shift->day != 0 && step->result_type == TIMESTAMPTZOID ? Order::kKeptAwayFrom
                                                                         : Order::kKept;
    if (shift->month != 0) step->order = Order::kInDoubt;
  }
  keeps_order_ &= step->order == Order::kKept;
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
  if (are_same(at(kOrdinaryTimes.earliest), at(kOrdinaryTimes.latest))) return kNoTime;
  return last_like(kOrdinaryTimes.earliest, kOrdinaryTimes.latest, 1);
}

TimeSpan TimeChain::where_true() const {
  // No step puts a time out of order by more than this.
  const int64 margin = keeps_order_ ? 0 : 4 * USECS_PER_DAY * list_length(steps_);
  const Time turn = turning_point();
  if (turn == kNoTime) return kAllTimes;
  if (is_true_early()) return {kInfinitePast, turn + margin};
  return {turn + 1 - margin, kInfiniteFuture};
}

TimeSpan TimeChain::span_around(Time time) const {
  constexpr int64 kLongestPeriod = 400 * USECS_PER_DAY;
  return {last_like(time, time - kLongestPeriod, USECS_PER_SEC),
          last_like(time, time + kLongestPeriod, USECS_PER_SEC)};
}

}  // namespace hll::pg
