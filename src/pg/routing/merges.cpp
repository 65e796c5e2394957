#include <utility>

#include "pg/batch/grouping/known_aggregates.h"
#include "pg/batch/grouping/sketch_recipe.h"
#include "pg/functions/typmod.h"
#include "pg/rollup/query/outline.h"
#include "pg/routing/equivalence.h"
#include "pg/routing/merges.h"
#include "pg/support/catalog.h"

extern "C" {
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

class Merge {
 public:
  Merge(List* conditions, Translation* translation)
      : conditions_(conditions), translation_(*translation) {}

  Expr* of(const Aggref* call) {
    ColumnRole role = ColumnRole::kCount;
    const bool can_merge = find_role_of(call, &role);
    translation_.attempts_left = kMostShareAttempts;
    Aggref* filtered = copy_of(call);
    List* filter = list_concat_copy(conditions_, conjuncts_of(call->aggfilter));
    filtered->aggfilter = filter == NIL ? nullptr : make_ands_explicit(filter);
    const bool has_measures = translation_.listed == nullptr;
    if (can_merge && has_measures) {
      Expr* merged =
          role == ColumnRole::kAverage ? of_average(filtered) : of_shares(filtered, role);
      if (merged != nullptr) return merged;
    }
    const bool ignores_duplicates =
        call->aggdistinct != NIL || (can_merge && role >= ColumnRole::kMin);
    if (!ignores_duplicates || call->aggkind != AGGKIND_NORMAL) return nullptr;
    if (Expr* merged = of_keys(call)) return merged;
    return has_measures && counted_type_of(call) ? count_of_sets(filtered) : nullptr;
  }

  // The aggregate gets the same rows as in the plain plan, but perhaps in another order.
  Expr* of_other_rows(const Aggref* call) {
    const KnownAggregate* known = known_aggregate(call);
    return known != nullptr && !known->is_order_sensitive ? of_keys(call) : nullptr;
  }

  // Why of() has given null, and what would help.
  const char* reason_for(const Aggref* call) {
    const char* text = translation_.text_of(as_node(copy_of(call)));
    ColumnRole role = ColumnRole::kCount;
    if (call->aggfnoid == F_COUNT_ANY && call->aggdistinct != NIL) {
      return reason_for_exact_count(call, text);
    }
    if (!find_role_of(call, &role)) {
      return psprintf("the query has %s, which no roll-up can keep", text);
    }
    if (role == ColumnRole::kAverage && call->aggtype != NUMERICOID) {
      return psprintf("%s is not an average of integers or numeric; write a sum over a count",
                      text);
    }
    if (lacks_key_for_filter(call)) return translation_.reason;
    Aggref* needed = copy_of(call);
    needed->aggfilter = as_expr(
        make_and_qual(as_node(call->aggfilter),
                      conditions_ == NIL ? nullptr : as_node(make_ands_explicit(conditions_))));
    if (is_estimated_count(call)) needed->aggfnoid = sketch_behind(call);
    text = translation_.text_of(as_node(needed));
    if (translation_.nulling_joins != nullptr && fits_inner_join(call)) {
      return psprintf("%s would also count the rows that the outer join fills with NULLs", text);
    }
    return psprintf("it has no measure for the query; add %s", text);
  }

 private:
  static bool find_role_of(const Aggref* call, ColumnRole* role) {
    const KnownAggregate* known = known_aggregate(call);
    if (known == nullptr || call->aggdistinct != NIL || call->aggorder != NIL) return false;
    if (known->is_sketch() && is_estimated_count(call)) {
      *role = ColumnRole::kSketch;
      return true;
    }
    return known->fits_rollup() &&
           (known->method == Method::kCount || find_role_merged_by(known->merged_by, role));
  }

  // Whether the measures are there, but something in the call's filter is not. The translation's
  // reason then says what.
  bool lacks_key_for_filter(const Aggref* call) {
    Aggref* unfiltered = copy_of(call);
    unfiltered->aggfilter = nullptr;
    return call->aggfilter != nullptr && of(unfiltered) != nullptr &&
           translation_.of_event(as_node(call->aggfilter)) == nullptr;
  }

  bool fits_inner_join(const Aggref* call) {
    translation_.nulling_joins = nullptr;
    return of(call) != nullptr;
  }

  const char* reason_for_exact_count(const Aggref* call, const char* text) {
    Aggref* estimate = copy_of(call);
    estimate->aggfnoid = own_function("hll_count_distinct", {ANYOID});
    estimate->aggdistinct = estimate->aggorder = NIL;
    const char* setting = "hll.approximate_count_distinct";
    const char* advice =
        strcmp(GetConfigOption(setting, false, false), "on") == 0
            ? psprintf("%s does not apply here, so write hll_count_distinct", setting)
            : psprintf("turn %s on", setting);
    const bool has_sketch = of(estimate) != nullptr;
    if (counted_type_of(call)) {
      if (has_sketch) return psprintf("it has only a sketch; add %s, or %s", text, advice);
      if (lacks_key_for_filter(call)) return translation_.reason;
      return psprintf("it has no measure for the query; add %s", text);
    }
    if (has_sketch) return psprintf("%s is exact, and it has a sketch; %s", text, advice);
    return psprintf("%s; and %s", reason_for(estimate), advice);
  }

  // For an aggregate that does not depend on how often a value comes.
  Expr* of_keys(const Aggref* call) {
    return translation_.attempt([&]() -> Expr* {
      Aggref* copy = copy_of(call);
      copy->args = castNode(List, translation_.of_event(as_node(call->args)));
      copy->aggfilter = as_expr(translation_.of_event(as_node(call->aggfilter)));
      return (copy->args == NIL) == (call->args == NIL) &&
                     (copy->aggfilter == nullptr) == (call->aggfilter == nullptr)
                 ? &copy->xpr
                 : nullptr;
    });
  }

  // A row's exact set of the call's values.
  Expr* set_for(const Aggref* call) {
    const Aggref* set = has_member_type(call) ? as_exact_set(call) : nullptr;
    const int32 wanted_modifier = std::exchange(translation_.wanted_modifier, kExactTypmod);
    Expr* share = set == nullptr ? nullptr : translation_.share_of(set, ColumnRole::kSketch, true);
    translation_.wanted_modifier = wanted_modifier;
    if (share != nullptr) translation_.set_shares = lappend(translation_.set_shares, share);
    return share;
  }

  Expr* count_of_sets(const Aggref* call) {
    Expr* share = set_for(call);
    if (share == nullptr) return nullptr;
    const Oid count = own_function("hll_rollup_count_members", {exprType(as_node(share))});
    return may_call(count) ? &make_aggregate(count, lappend(NIL, share))->xpr : nullptr;
  }

  // A cast turns a set into the very sketch that the call would have made.
  Expr* sketch_of_set(const Aggref* call) {
    Params params{};
    if (!(is_estimated_count(call) || is_own_function(call->aggfnoid, "hll_agg")) ||
        !has_constant_options(call)) {
      return nullptr;
    }
    // Two texts of such an encoding can be one to a sketch, which hashes their UTF-8.
    const int encoding = GetDatabaseEncoding();
    if (OidIsValid(call->inputcollid) && encoding != PG_UTF8 &&
        pg_encoding_max_length(encoding) > 1) {
      return nullptr;
    }
    Expr* set = set_for(call);
    if (set == nullptr || !find_built_params(call, &params)) return nullptr;
    const Oid type = exprType(as_node(set));
    return as_expr(coerce_to_target_type(nullptr, as_node(set), type, type, typmod_of(params.log2m),
                                         COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1));
  }

  Expr* of_shares(const Aggref* call, ColumnRole role) {
    Expr* share =
        is_exact_set(call) ? set_for(call) : translation_.share_of(call, role, skips_null(call));
    if (share == nullptr && is_exact_set(call)) share = translation_.share_of(call, role, true);
    if (share == nullptr && role == ColumnRole::kSketch) share = sketch_of_set(call);
    if (share == nullptr) return nullptr;
    if (role == ColumnRole::kSketch) return of_sketches(call, share);
    if (role >= ColumnRole::kMin) {
      Aggref* merged = with_value(call, share);
      merged->aggfilter = nullptr;
      return &merged->xpr;
    }
    Expr* sum = cast_to(call->aggtype, &call_of_built_in("sum", share)->xpr);
    return role == ColumnRole::kSum ? sum : first_not_null({sum, bigint_constant(0)});
  }

  static Expr* of_sketches(const Aggref* call, Expr* share) {
    const Oid merge = own_function("hll_union_agg", {exprType(as_node(share))});
    const Oid count = own_function("hll_count", {exprType(as_node(share))});
    if (!may_call(merge) || !may_call(count) || !may_call(call->aggfnoid)) return nullptr;
    Aggref* merged = make_aggregate(merge, lappend(NIL, share));
    return is_estimated_count(call) ? call_of(count, lappend(NIL, merged)) : &merged->xpr;
  }

  // PostgreSQL's own average is this division.
  Expr* of_average(const Aggref* call) {
    if (call->aggtype != NUMERICOID) return nullptr;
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

  List* conditions_;
  Translation& translation_;
};

}  // namespace

Expr* merge_for(Expr* output, List* conditions, bool is_only_probed, Translation* translation) {
  const Aggref* call = aggregate_in(output);
  const bool is_cast = &call->xpr != output;
  translation->may_skip_events |=
      call->aggfilter != nullptr ||
      (call->args != NIL && may_skip_arguments(as_node(value_in(call))));
  translation->wanted_modifier = is_cast ? exprTypmod(as_node(output)) : -1;
  Merge merge(conditions, translation);
  Expr* merged = is_only_probed ? merge.of_other_rows(call) : merge.of(call);
  if (merged == nullptr) translation->reason = merge.reason_for(call);
  if (merged == nullptr || !is_cast) return merged;
  FuncExpr* cast = copy_of(castNode(FuncExpr, output));
  linitial(cast->args) = merged;
  return &cast->xpr;
}

}  // namespace hll::pg
