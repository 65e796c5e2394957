// A *share* is what the aggregate gives for the events of one row, or NULL if it sees none of them.
#include "pg/routing/merges.h"
#include "pg/batch/grouping/known_aggregates.h"
#include "pg/batch/grouping/sketch_recipe.h"
#include "pg/rollup/query/outline.h"
#include "pg/routing/equivalence.h"
#include "pg/support/catalog.h"
#include "pg/support/parameters.h"

extern "C" {
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

Expr* as_expr(void* node) { return static_cast<Expr*>(node); }

Expr* value_in(const Aggref* call) {
  return call->args == NIL ? nullptr : linitial_node(TargetEntry, call->args)->expr;
}

bool is_null_constant(Expr* value) {
  return IsA(value, Const) && castNode(Const, value)->constisnull;
}

// A merge that has a part of the aggregate twice would run a subquery in it twice, and the two runs
// could differ.
bool can_repeat(const Aggref* call) {
  return !checkExprHasSubLink(as_node(const_cast<Aggref*>(call)));
}

Expr* cast_to(Oid type, Expr* value) {
  return as_expr(coerce_to_target_type(nullptr, as_node(value), exprType(as_node(value)), type, -1,
                                       COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1));
}

Expr* call_of(Oid function, List* arguments) {
  return &makeFuncExpr(function, get_func_rettype(function), arguments, InvalidOid, InvalidOid,
                       COERCE_EXPLICIT_CALL)
              ->xpr;
}

Aggref* with_value(const Aggref* call, Expr* value) {
  Aggref* copy = copy_of(call);
  linitial_node(TargetEntry, copy->args)->expr = value;
  return copy;
}

bool has_constant_options(const Aggref* call) {
  for (int i = 1; i < list_length(call->args); ++i) {
    if (!IsA(eval_const_expressions(nullptr,
                                    as_node(list_nth_node(TargetEntry, call->args, i)->expr)),
             Const)) {
      return false;
    }
  }
  return true;
}

bool is_distinct_count(const Aggref* call) {
  return call->aggfnoid == own_function("hll_count_distinct", {ANYOID}) ||
         call->aggfnoid == own_function("hll_count_distinct", {ANYOID, INT4OID});
}

// Apart from their filters. A precision can be spelled out or left to a default.
bool are_same_aggregate(const Aggref* call, const Aggref* measure) {
  // A count does not look at the collation, and the helper of a sum has none.
  if (!are_same_argument(call->aggfnoid, value_in(call), value_in(measure)) ||
      (call->inputcollid != measure->inputcollid && call->aggfnoid != F_COUNT_ANY)) {
    return false;
  }
  if (call->aggfnoid == measure->aggfnoid &&
      (list_length(call->args) < 2 ||
       equal(list_copy_tail(call->args, 1), list_copy_tail(measure->args, 1)))) {
    return !is_named(call->aggfnoid, {"hll_add_agg"}) ||
           list_length(call->args) == 1 + kOptionCount;
  }
  if (!is_sketch_aggregate(call->aggfnoid) || !is_sketch_aggregate(measure->aggfnoid) ||
      !has_constant_options(call)) {
    return false;
  }
  const char* name = is_distinct_count(call) ? "hll_agg" : get_func_name(call->aggfnoid);
  Params wanted{};
  Params built{};
  return is_named(measure->aggfnoid, {name}) &&
         is_named(measure->aggfnoid, {"hll_agg", "hll_add_agg"}) &&
         find_built_params(call, &wanted) && find_built_params(measure, &built) && wanted == built;
}

class Merge {
 public:
  // Only a measure with this type modifier, or with none, serves.
  Merge(Translation* translation, int32 cast) : translation_(*translation), cast_(cast) {}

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
    Expr* share = share_of(call, role);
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
    count->args = lappend(lappend(NIL, sum),
                          makeConst(INT8OID, -1, InvalidOid, 8, Int64GetDatum(0), false, true));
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

  Expr* share_of(const Aggref* call, ColumnRole role) {
    for (int i = 0; i < translation_.rollup.shape.width(); ++i) {
      if (Expr* share = translation_.attempt([&] { return share_in_measure(call, i); })) {
        return share;
      }
    }
    if (call->args == NIL) return nullptr;
    if (Expr* share = translation_.attempt([&] { return share_of_one_value(call, role); })) {
      return share;
    }
    // All NULLs make an empty sketch, and no rows none, which only a count does not show.
    const bool skips_nulls = role != ColumnRole::kSketch || is_distinct_count(call);
    if (!skips_nulls || !IsA(value_in(call), CaseExpr)) return nullptr;
    return translation_.attempt([&] { return share_of_cases(call, role); });
  }

  // Null unless the rest of the filter is on keys.
  Expr* filtered(Expr* share, List* conditions) {
    if (conditions == NIL) return share;
    Node* condition = translation_.of_event(as_node(make_ands_explicit(conditions)));
    return condition == nullptr ? nullptr : only_where(as_expr(condition), share);
  }

  // The call's filter, and then a condition that the query evaluates only behind it. AND would go
  // on to the condition where the filter is NULL.
  Expr* filter_and_then(const Aggref* call, Expr* condition) const {
    if (call->aggfilter != nullptr && translation_.may_fail(as_node(condition))) {
      return only_where(call->aggfilter, condition);
    }
    return as_expr(make_and_qual(as_node(call->aggfilter), as_node(condition)));
  }

  Expr* share_in_measure(const Aggref* call, int index) {
    const ShapeColumn& column = translation_.rollup.shape.column(index);
    if (column.is_key() || column.role == ColumnRole::kAverage) return nullptr;
    Expr* output = translation_.expression(index);
    const Aggref* measure = aggregate_in(output);
    if ((&measure->xpr != output && column.type_modifier != cast_) ||
        !are_same_aggregate(call, measure)) {
      return nullptr;
    }
    const List* own = conjuncts_of(measure->aggfilter);
    const List* wanted = conjuncts_of(call->aggfilter);
    List* rest = list_difference(wanted, own);
    // The rest is also evaluated for a group in which no event passes the measure's own filter.
    if (list_difference(own, wanted) != NIL ||
        (own != NIL && translation_.may_fail(as_node(rest)))) {
      return nullptr;
    }
    return filtered(translation_.column(index), rest);
  }

  bool has_no_nulls(Expr* value) const {
    if (IsA(value, Const)) return !castNode(Const, value)->constisnull;
    if (!IsA(value, Var) || static_cast<int>(castNode(Var, value)->varno) != translation_.table) {
      return false;
    }
    return is_never_null(translation_.rollup.source, translation_.rollup.definition->has_children,
                         castNode(Var, value)->varattno);
  }

  // For a value that all of a row's events have.
  Expr* share_of_one_value(const Aggref* call, ColumnRole role) {
    Expr* given = value_in(call);
    if (role == ColumnRole::kCount) {
      Aggref* rows = make_aggregate(F_COUNT_, NIL);
      rows->aggfilter = filter_and_then(call, has_no_nulls(given) ? nullptr : is_not_null(given));
      return share_of(rows, role);
    }
    const bool can_multiply = call->aggtype == INT8OID || call->aggtype == NUMERICOID;
    if (role == ColumnRole::kSketch || (role == ColumnRole::kSum && !can_multiply)) return nullptr;
    Expr* value = as_expr(translation_.of_event(as_node(given)));
    if (value == nullptr) return nullptr;
    if (role == ColumnRole::kSum) {
      Expr* events = translation_.column(translation_.rollup.shape.events_index());
      value = call_of(
          call->aggtype == INT8OID ? F_INT8MUL : F_NUMERIC_MUL,
          lappend(lappend(NIL, cast_to(call->aggtype, value)), cast_to(call->aggtype, events)));
    }
    return filtered(value, conjuncts_of(call->aggfilter));
  }

  Expr* share_of_cases(const Aggref* call, ColumnRole role) {
    CaseExpr* choice = copy_of(castNode(CaseExpr, value_in(call)));
    if (choice->arg == nullptr && list_length(choice->args) == 1 &&
        is_null_constant(choice->defresult)) {
      const CaseWhen* only = linitial_node(CaseWhen, choice->args);
      Aggref* as_filter = with_value(call, only->result);
      as_filter->aggfilter = filter_and_then(call, only->expr);
      return share_of(as_filter, role);
    }
    if (call->aggfilter != nullptr && !can_repeat(call)) return nullptr;
    // A count's shares are sketches, so the type comes from a branch.
    Expr* typical = nullptr;
    bool may_fail = translation_.may_fail(as_node(choice->arg));
    using Place = Expr*;
    List* results = lappend(NIL, &choice->defresult);
    foreach_ptr (CaseWhen, branch, choice->args) {
      may_fail = may_fail || translation_.may_fail(as_node(branch->expr));
      branch->expr = as_expr(translation_.of_event(as_node(branch->expr)));
      if (branch->expr == nullptr) return nullptr;
      results = lappend(results, &branch->result);
    }
    foreach_ptr (Place, result, results) {
      const bool is_null = is_null_constant(*result);
      *result = is_null ? nullptr : share_of(with_value(call, *result), role);
      if (!is_null && (typical = *result) == nullptr) return nullptr;
    }
    if (typical == nullptr ||
        (choice->arg != nullptr &&
         (choice->arg = as_expr(translation_.of_event(as_node(choice->arg)))) == nullptr)) {
      return nullptr;
    }
    foreach_ptr (Place, result, results)
      *result = *result != nullptr ? *result : null_like(typical);
    choice->casetype = exprType(as_node(typical));
    choice->casecollid = exprCollation(as_node(typical));
    // Each share has the filter, but that does not keep a group from the choice between them.
    return may_fail ? filtered(&choice->xpr, conjuncts_of(call->aggfilter)) : &choice->xpr;
  }

  Translation& translation_;
  int32 cast_;
};

}  // namespace

Expr* merge_for(Expr* output, Translation* translation) {
  const Aggref* call = aggregate_in(output);
  const bool is_cast = &call->xpr != output;
  translation->may_skip_events |=
      call->aggfilter != nullptr || (call->args != NIL && IsA(value_in(call), CaseExpr));
  Expr* merged = Merge(translation, is_cast ? exprTypmod(as_node(output)) : -1).of(call);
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
