#include "pg/rollup/commands/old_columns.h"
#include "pg/batch/grouping/known_aggregates.h"
#include "pg/support/catalog.h"
#include "pg/support/parameters.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/ruleutils.h"
}

namespace hll::pg {

const char* OldColumns::sql_of(void* rewritten) const {
  if (rewritten == nullptr) return nullptr;
  return deparse_expression(static_cast<Node*>(rewritten),
                            deparse_context_for("carried", old_.description.stored), true, true);
}

const char* OldColumns::expression_sql(void* expression) {
  return sql_of(rewritten(static_cast<Node*>(expression)));
}

Node* OldColumns::column_for(Node* node) {
  const bool is_value = !IsA(node, List) && !IsA(node, TargetEntry) && !IsA(node, CaseWhen);
  if (!is_value || !contain_var_clause(node)) return nullptr;
  const char* gist = gist_of(definition_, node);
  for (int i = 0; i < width(); ++i) {
    const ShapeColumn& key = old_.shape.column(i);
    if (!key.is_key() || strcmp(old_outline_.column(i).gist, gist) != 0) continue;
    if (Expr* cast = cast_to(exprType(node), as_expr(var_for(i + 1, key)))) return as_node(cast);
  }
  return nullptr;
}

// A gist has the whole filter, so a column has either all of the call's or none.
Expr* OldColumns::measure_for(const Aggref* call, ColumnRole role, int index, List** rest) {
  const OutlinedColumn& had = old_outline_.column(index);
  const Precision precision = new_outline_.column(wanted_).precision;
  // An exact set has no precision, and becomes the very sketch that hll_agg would have made.
  const bool had_set = had.precision.log2m == 0;
  const bool needs_more = precision.log2m == 0 || had.precision.finest(precision) != had.precision;
  if (role == ColumnRole::kSketch && !had_set && needs_more) {
    return nullptr;
  }
  const Aggref* as_set =
      had_set && is_named(call->aggfnoid, {"hll_agg"}) ? as_exact_set(call) : nullptr;
  if (as_set != nullptr && has_member_type(as_set)) call = as_set;
  if (strcmp(had.gist, measure_gist(definition_, role, call)) != 0) {
    Aggref* unfiltered = copy_of(call);
    unfiltered->aggfilter = nullptr;
    if (strcmp(had.gist, measure_gist(definition_, role, unfiltered)) != 0) return nullptr;
    *rest = conjuncts_of(call->aggfilter);
  }
  loses_precision_ = role == ColumnRole::kSketch && had.precision != precision;
  Expr* column = as_expr(var_for(index + 1, old_.shape.column(index)));
  // A roll-up from 3.1 does not know how many values its sums had. Only a sum can do without.
  if (index <= old_.shape.events_index() || role != ColumnRole::kCount ||
      definition_.shape.is_helper_of_sum(wanted_)) {
    return column;
  }
  return only_where(
      call_of(F_INT8LT, lappend(lappend(NIL, column), bigint_constant(kUnknownCount / 2))), column);
}

// A stored count is NULL only if it is unknown.
Expr* OldColumns::no_events(Expr* share, ColumnRole role) const {
  return role == ColumnRole::kCount ? bigint_constant(0) : null_like(share);
}

const char* OldColumns::measure_sql(int index) {
  const ShapeColumn& column = definition_.shape.column(index);
  Aggref* call = definition_.column(index).aggregate;
  wanted_ = index;
  if (const char* sql = sql_of(share_of(call, column.role, column.role != ColumnRole::kSketch))) {
    Params params{};
    if (!loses_precision_ || column.role != ColumnRole::kSketch || column.type_modifier >= 0 ||
        !find_params_of(definition_.column(index), &params)) {
      return sql;
    }
    return psprintf("(%s)::%s(%d, %d, " INT64_FORMAT ", %d)", sql, format_type_be(column.type),
                    params.log2m, params.regwidth, expthresh_of(params.fixed_cutoff),
                    int{params.sparse});
  }
  // All of a group's events have the same keys, so an aggregate of keys can be run on one of them.
  const char* aggregate = expression_sql(call);
  if (aggregate == nullptr) return nullptr;
  const char* of_one = psprintf("(SELECT %s FROM (SELECT carried.*) carried)", aggregate);
  const int events = old_.shape.events_index();
  if (!column.is_additive()) return of_one;
  return psprintf("%s * %s", of_one, sql_of(var_for(events + 1, old_.shape.column(events))));
}

}  // namespace hll::pg
