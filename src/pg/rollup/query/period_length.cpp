// A time key can be any expression that rounds a time, so its periods are measured by trying it.
#include "pg/rollup/query/definition.h"
#include "pg/support/nodes.h"
#include "pg/support/scratch.h"

extern "C" {
#include "access/xact.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/datetime.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// The time comes from the context instead of a row. A domain's constraints are left out, since they
// may refuse times that no event has.
Node* with_time_from_context(Node* key) {
  return rewrite(key, [](Node* node) -> Node* {
    if (IsA(node, CoerceToDomain)) {
      return with_time_from_context(as_node(castNode(CoerceToDomain, node)->arg));
    }
    if (!IsA(node, Var)) return nullptr;
    CaseTestExpr* time = makeNode(CaseTestExpr);
    time->typeId = exprType(node);
    time->typeMod = -1;
    return as_node(time);
  });
}

Time middle_of_this_february() {
  int year = 0;
  int month = 0;
  int day = 0;
  const int64 today = stretch_of(GetCurrentTransactionStartTimestamp(), kOneDay);
  j2date(static_cast<int>(today) + POSTGRES_EPOCH_JDATE, &year, &month, &day);
  return (date2j(year, 2, 14) - POSTGRES_EPOCH_JDATE) * kOneDay;
}

Time measure_period(Expr* key, Oid time_type) {
  ExprContext* context = CreateStandaloneExprContext();
  ExprState* program =
      ExecInitExpr(expression_planner(as_expr(with_time_from_context(as_node(key)))), nullptr);
  int16 length = 0;
  bool by_value = false;
  get_typlenbyval(exprType(as_node(key)), &length, &by_value);
  const auto period_at = [&](Time time) {
    context->caseValue_datum = value_of(time, time_type).value;
    context->caseValue_isNull = false;
    NullableDatum period{};
    period.value = ExecEvalExpr(program, context, &period.isnull);
    return period;
  };
  const Time inside = middle_of_this_february();
  const NullableDatum period = period_at(inside);
  const auto last_time_towards = [&](Time outside) {
    Time last = inside;
    while (std::abs(outside - last) > 1) {
      const Time middle = last + (outside - last) / 2;
      const NullableDatum other = period_at(middle);
      const bool is_same = !period.isnull && !other.isnull &&
                           datum_image_eq(period.value, other.value, by_value, length);
      (is_same ? last : outside) = middle;
    }
    return last;
  };
  constexpr Time kFarthest = 400 * kOneDay;
  return last_time_towards(inside + kFarthest) - last_time_towards(inside - kFarthest) + 1;
}

}  // namespace

Time Definition::period_length() const {
  if (known_period_length == 0 && time != nullptr) {
    with_scratch_memory([&] { known_period_length = measure_period(time_key(), time_type()); });
  }
  return known_period_length;
}

}  // namespace hll::pg
