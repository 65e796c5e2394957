#include "pg/times/times.h"
#include "pg/support/nodes.h"

extern "C" {
#include "catalog/pg_type.h"
#include "optimizer/optimizer.h"
#include "utils/date.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

int64 day_of(Time time) { return stretch_of(time, kOneDay); }

const char* span_sql(TimeSpan span, const char* column, Oid type) {
  if (span.latest == kNullTime) return psprintf("%s IS NULL", column);
  const char* lower = "true";
  if (span.earliest > kInfinitePast) {
    // A date lies in the span only if its midnight does. Dates go on after the last timestamp.
    const bool is_after = type == DATEOID || span.earliest == kInfiniteFuture;
    lower = psprintf("%s %s %s", column,
                     is_after ? ">" : ">=", time_sql(span.earliest - int64{is_after}, type));
    if (type == DATEOID && span.earliest < kInfiniteFuture - USECS_PER_DAY) {
      lower = psprintf("%s >= %s", column, time_sql(span.earliest + USECS_PER_DAY - 1, type));
    }
  }
  const char* both = psprintf("%s AND %s <= %s", lower, column, time_sql(span.latest, type));
  return span.earliest == kNullTime ? psprintf("%s OR %s IS NULL", both, column) : both;
}

}  // namespace

bool is_time_type(Oid type) {
  return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

Time time_of(NullableDatum value, Oid type) {
  if (value.isnull) return kNullTime;
  if (type != DATEOID) {
    return std::clamp(DatumGetTimestamp(value.value), kInfinitePast, kInfiniteFuture);
  }
  const int64 day = std::clamp<int64>(DatumGetDateADT(value.value), day_of(kInfinitePast),
                                      day_of(kInfiniteFuture));
  return std::max(day * USECS_PER_DAY, kInfinitePast);
}

NullableDatum value_of(Time time, Oid type) {
  if (time == kNullTime) return {0, true};
  return {type == DATEOID ? DateADTGetDatum(day_of(time)) : TimestampGetDatum(time), false};
}

const char* time_text(Time time, Oid type) {
  const char* text = time <= kInfinitePast ? "-infinity" : "infinity";
  if (time > kInfinitePast && time < kInfiniteFuture) {
    text = DatumGetCString(
        type == DATEOID
            ? DirectFunctionCall1(date_out, DateADTGetDatum(day_of(time)))
            : DirectFunctionCall1(type == TIMESTAMPOID ? timestamp_out : timestamptz_out,
                                  TimestampGetDatum(time)));
  }
  return text;
}

const char* time_sql(Time time, Oid type) {
  return psprintf("'%s'::%s", time_text(time, type), format_type_be(type));
}

// In two steps, since an interval is multiplied by a float.
const char* time_column_sql(const char* column, Oid type) {
  const char* utc =
      psprintf("CASE WHEN %s = " INT64_FORMAT " THEN NULL WHEN %s <= " INT64_FORMAT
               " THEN '-infinity' WHEN %s >= " INT64_FORMAT
               " THEN 'infinity' ELSE timestamp '2000-01-01' + %s / " INT64_FORMAT
               " * interval '1 day' + %s %% " INT64_FORMAT " * interval '1 microsecond' END",
               column, kNullTime, column, kInfinitePast, column, kInfiniteFuture, column,
               USECS_PER_DAY, column, USECS_PER_DAY);
  return type == TIMESTAMPTZOID ? psprintf("(%s) AT TIME ZONE 'UTC'", utc)
                                : psprintf("(%s)::%s", utc, format_type_be(type));
}

bool misleads_pruning(Expr* condition, const Var* time) {
  if (time == nullptr) return false;
  const auto is_time = [&](void* operand) {
    Node* value = strip_implicit_coercions(static_cast<Node*>(operand));
    return IsA(value, Var) && castNode(Var, value)->varattno == time->varattno;
  };
  bool found = false;
  walk(eval_const_expressions(nullptr, as_node(condition)), [&](Node* node) {
    if (IsA(node, NullTest)) found |= is_time(castNode(NullTest, node)->arg);
    if (IsA(node, OpExpr)) {
      const List* operands = castNode(OpExpr, node)->args;
      found |= is_time(linitial(operands)) && is_time(llast(operands));
    }
    return !found;
  });
  return found;
}

void TimeSet::join_with_next(int index) {
  spans_[index].extend(spans_[index + 1]);
  std::copy(spans_ + index + 2, spans_ + count_, spans_ + index + 1);
  --count_;
}

void TimeSet::add(TimeSpan span) {
  if (span.is_empty() || covers(span)) return;
  int place = count_++;
  for (; place > 0 && spans_[place - 1].earliest > span.earliest; --place) {
    spans_[place] = spans_[place - 1];
  }
  spans_[place] = span;
  for (int i = 0; i + 1 < count_;) {
    if (spans_[i + 1].earliest <= spans_[i].latest + 1) {
      join_with_next(i);
    } else {
      ++i;
    }
  }
  if (count_ <= kMostSpans) return;
  const auto gap = [&](int i) {
    return static_cast<uint64>(spans_[i + 1].earliest) - spans_[i].latest;
  };
  int narrowest = 0;
  for (int i = 1; i + 1 < count_; ++i) narrowest = gap(i) < gap(narrowest) ? i : narrowest;
  join_with_next(narrowest);
}

bool TimeSet::covers(TimeSpan span) const {
  return std::any_of(begin(), end(), [=](TimeSpan own) { return own.covers(span); });
}

TimeSpan TimeSet::hull_within(TimeSpan span) const {
  TimeSpan hull = kEmptySpan;
  for (const TimeSpan own : *this) {
    if (own.overlaps(span)) hull.extend(own.intersection(span));
  }
  return hull;
}

const char* TimeSet::contains_sql(const char* column, Oid type) const {
  if (is_everything()) return "true";
  const char* sql = "false";
  for (const TimeSpan span : *this) sql = psprintf("%s OR %s", sql, span_sql(span, column, type));
  return psprintf("(%s)", sql);
}

const char* TimeSet::overlaps_sql() const {
  const char* sql = "false";
  for (const TimeSpan span : *this) {
    sql = psprintf("%s OR latest >= " INT64_FORMAT " AND earliest <= " INT64_FORMAT, sql,
                   span.earliest, span.latest);
  }
  return psprintf("(%s)", sql);
}

}  // namespace hll::pg
