#include "pg/routing/merges.h"
#include "pg/batch/grouping/known_aggregates.h"
#include "pg/routing/equivalence.h"
#include "pg/support/catalog.h"

extern "C" {
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

class Merge {
 public:
  explicit Merge(Translation* translation) : translation_(*translation) {}

  Expr* of(const Aggref* call) {
    const KnownAggregate* known = known_aggregate(call);
    ColumnRole role = ColumnRole::kCount;
    const bool counts_sketch = known != nullptr && known->is_sketch() && is_distinct_count(call);
    if (counts_sketch) role = ColumnRole::kSketch;
    const bool can_merge = known != nullptr && (known->fits_rollup() || counts_sketch) &&
                           call->aggdistinct == NIL && call->aggorder == NIL;
    if (can_merge && known->fits_rollup() && known->method != Method::kCount) {
      find_role_merged_by(known->merged_by, &role);
    }
    if (call->aggkind != AGGKIND_NORMAL || (!can_merge && call->aggdistinct == NIL)) return nullptr;
    if (call->aggdistinct != NIL || role >= ColumnRole::kMin) {
      // A measure is cheaper than a chain that is seldom constant, as for max(ts).
      if (Expr* merged = can_merge ? of_shares(call, role) : nullptr) return merged;
      return of_keys(call);
    }
    return role == ColumnRole::kAverage ? of_average(call) : of_shares(call, role);
  }

 private:
  // For an aggregate that does not depend on how often a value comes.
  Expr* of_keys(const Aggref* call) {
    return translation_.attempt([&]() -> Expr* {
      Aggref* copy = copy_of(call);
      copy->args = castNode(List, translation_.of_event(as_node(call->args)));
      copy->aggfilter = as_expr(translation_.of_event(as_node(call->aggfilter)));
      return copy->args != NIL && (copy->aggfilter == nullptr) == (call->aggfilter == nullptr)
                 ? &copy->xpr
                 : nullptr;
    });
  }

  Expr* of_shares(const Aggref* call, ColumnRole role) {
    // All NULLs make an empty sketch, and no rows none, which only a count does not show.
    Expr* share =
        translation_.share_of(call, role, role != ColumnRole::kSketch || is_distinct_count(call));
    if (share == nullptr) return nullptr;
    if (role == ColumnRole::kSketch) return of_sketches(call, share);
    if (role >= ColumnRole::kMin) {
      Aggref* merged = with_value(call, share);
      merged->aggfilter = nullptr;
      return &merged->xpr;
    }
    Expr* sum = cast_to(call->aggtype, &call_of_built_in("sum", share)->xpr);
    if (role == ColumnRole::kSum) return sum;
    CoalesceExpr* count = makeNode(CoalesceExpr);
    count->coalescetype = INT8OID;
    count->args = lappend(lappend(NIL, sum), bigint_constant(0));
    return &count->xpr;
  }

  static Expr* of_sketches(const Aggref* call, Expr* share) {
    const Oid merge = own_function("hll_union_agg", {exprType(as_node(share))});
    const Oid count = own_function("hll_count", {exprType(as_node(share))});
    if (!may_call(merge) || !may_call(count) || !may_call(call->aggfnoid)) return nullptr;
    Aggref* merged = make_aggregate(merge, lappend(NIL, share));
    return is_distinct_count(call) ? call_of(count, lappend(NIL, merged)) : &merged->xpr;
  }

  // PostgreSQL's own average is this division.
  Expr* of_average(const Aggref* call) {
    if (call->aggtype != NUMERICOID || !can_repeat(call)) return nullptr;
    Aggref* sum = call_of_built_in("sum", value_in(call));
    Aggref* count = make_aggregate(F_COUNT_ANY, lappend(NIL, value_in(call)));
    sum->aggfilter = count->aggfilter = call->aggfilter;
    return translation_.attempt([&]() -> Expr* {
      Expr* total = of_shares(sum, ColumnRole::kSum);
      Expr* values = of_shares(count, ColumnRole::kCount);
      if (total == nullptr || values == nullptr) return nullptr;
      return call_of(F_NUMERIC_DIV, lappend(lappend(NIL, cast_to(NUMERICOID, total)),
                                            cast_to(NUMERICOID, values)));
    });
  }

  Translation& translation_;
};

}  // namespace

Expr* merge_for(Expr* output, Translation* translation) {
  const Aggref* call = aggregate_in(output);
  const bool is_cast = &call->xpr != output;
  translation->may_skip_events |=
      call->aggfilter != nullptr || (call->args != NIL && IsA(value_in(call), CaseExpr));
  translation->wanted_modifier = is_cast ? exprTypmod(as_node(output)) : -1;
  Expr* merged = Merge(translation).of(call);
  if (merged == nullptr) {
    translation->reason =
        psprintf("it has no measure for the query's %s%s", get_func_name(call->aggfnoid),
                 call->aggdistinct != NIL ? "(DISTINCT)" : "");
  }
  if (merged == nullptr || !is_cast) return merged;
  FuncExpr* cast = copy_of(castNode(FuncExpr, output));
  linitial(cast->args) = merged;
  return &cast->xpr;
}

}  // namespace hll::pg
