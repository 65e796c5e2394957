#include <algorithm>

#include "pg/support/catalog.h"
#include "pg/support/neighbours.h"
#include "pg/times/link.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "optimizer/optimizer.h"
#include "parser/scansup.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"
}

namespace hll::pg {

Link link_of(Node* node) {
  Link link{call_in(node)};
  if (IsA(node, OpExpr)) {
    link.is_comparison = has_name(get_opname(castNode(OpExpr, node)->opno), {"<", "<=", ">", ">="});
  } else if (IsA(node, FuncExpr) && is_time_bucket(link.function)) {
    HeapTuple entry = SearchSysCache1(PROCOID, ObjectIdGetDatum(link.function));
    link.arguments = expand_function_arguments(link.arguments, false, exprType(node), entry);
    ReleaseSysCache(entry);
  }
  for (int i = 0; i < list_length(link.arguments); ++i) {
    if (IsA(link.argument(i), NamedArgExpr) || expression_returns_set(link.argument(i))) return {};
    if (!contain_vars_of_level(link.argument(i), 0)) continue;
    if (link.varying >= 0) return {};
    link.varying = i;
  }
  const bool is_known = link.function < FirstGenbkiObjectId || is_time_bucket(link.function);
  return is_known && link.varying >= 0 ? link : Link{};
}

namespace {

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
    if (has_name(name, {"time_bucket"})) {
      return zone_argument_of(link) >= 0 ? Order::kKeptAwayFrom : Order::kKept;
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
      (link.varying == 0 && has_name(name, {"round", "trunc", "numeric_div", "float8div", "int8div",
                                            "int84div", "int4div"}));
  return is_kept ? Order::kKept : Order::kInDoubt;
}

}  // namespace

Order order_of(const Link& link) {
  if (link.varying < 0) return Order::kInDoubt;
  const Oid type = link.type_of(link.varying);
  if (is_time_type(type)) return order_of_times(link);
  return type == NUMERICOID || type == FLOAT8OID || type == INT8OID || type == INT4OID
             ? order_of_numbers(link)
             : Order::kInDoubt;
}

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

int zone_argument_of(const CallParts& call) {
  if (call.function == F_TIMEZONE_TEXT_TIMESTAMPTZ || call.function == F_TIMEZONE_TEXT_TIMESTAMP) {
    return 0;
  }
  const bool has_third = list_length(call.arguments) > 2 && call.type_of(2) == TEXTOID;
  return has_third && is_named(call.function, {"date_trunc", "time_bucket"}) ? 2 : -1;
}

}  // namespace hll::pg
