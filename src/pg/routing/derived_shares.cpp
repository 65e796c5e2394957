#include "pg/routing/derived_shares.h"
#include "pg/rollup/query/outline.h"

extern "C" {
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/fmgroids.h"
}

namespace hll::pg {
namespace {

// True for just the rows for which the condition is not.
Expr* opposite_of(Expr* condition) {
  if (IsA(condition, NullTest) && !castNode(NullTest, condition)->argisrow) {
    NullTest* test = copy_of(castNode(NullTest, condition));
    test->nulltesttype = test->nulltesttype == IS_NULL ? IS_NOT_NULL : IS_NULL;
    return &test->xpr;
  }
  if (IsA(condition, BooleanTest) &&
      castNode(BooleanTest, condition)->booltesttype == IS_NOT_TRUE) {
    return castNode(BooleanTest, condition)->arg;
  }
  BooleanTest* test = makeNode(BooleanTest);
  test->arg = condition;
  test->booltesttype = IS_NOT_TRUE;
  return &test->xpr;
}

bool is_negative(Expr* condition) {
  if (IsA(condition, NullTest)) {
    return castNode(NullTest, condition)->nulltesttype == IS_NULL &&
           !castNode(NullTest, condition)->argisrow;
  }
  return IsA(condition, BooleanTest) &&
         castNode(BooleanTest, condition)->booltesttype == IS_NOT_TRUE;
}

// A value that is `if_met` for the events that meet a condition, and `otherwise` for the rest.
struct Choice {
  Expr* condition;
  Expr* if_met;
  Expr* otherwise;

  // Its condition is null unless the value is a CASE or a COALESCE.
  static Choice in(Expr* value) {
    if (IsA(value, CoalesceExpr)) {
      CoalesceExpr* rest = copy_of(castNode(CoalesceExpr, value));
      Expr* first = as_expr(linitial(rest->args));
      rest->args = list_delete_first(rest->args);
      if (rest->args == NIL) return {};
      return {is_not_null(first), first,
              list_length(rest->args) == 1 ? as_expr(linitial(rest->args)) : &rest->xpr};
    }
    if (!IsA(value, CaseExpr) || castNode(CaseExpr, value)->arg != nullptr) return {};
    CaseExpr* rest = copy_of(castNode(CaseExpr, value));
    const CaseWhen* first = linitial_node(CaseWhen, rest->args);
    rest->args = list_delete_first(rest->args);
    return {first->expr, first->result, rest->args == NIL ? rest->defresult : &rest->xpr};
  }
};

class Derivation {
 public:
  Derivation(const Aggref* call, ColumnRole role, Translation* translation)
      : call_(call), role_(role), translation_(translation) {}

  Expr* share() const {
    if (call_->args == NIL) return by_subtraction();
    if (Expr* share = translation_->attempt([&] { return of_same_value(); })) return share;
    return of_choice();
  }

 private:
  // The events that lack something are all events, less those that have it.
  Expr* by_subtraction() const {
    List* conditions = conjuncts_of(call_->aggfilter);
    foreach_ptr (Expr, condition, conditions) {
      if (!is_negative(condition)) continue;
      List* others = list_difference_ptr(conditions, lappend(NIL, condition));
      Expr* share = translation_->attempt([&]() -> Expr* {
        Expr* all = events_that_meet(others, translation_);
        Expr* some =
            all == nullptr
                ? nullptr
                : events_that_meet(list_concat_copy(others, conjuncts_of(opposite_of(condition))),
                                   translation_);
        return some == nullptr ? nullptr : operation_of("-", all, some);
      });
      if (share != nullptr) return share;
    }
    return nullptr;
  }

  // For a value of the keys, under a filter that is not on keys.
  Expr* of_same_value() const {
    const bool can_multiply = call_->aggtype == INT8OID || call_->aggtype == NUMERICOID;
    const bool is_sum = role_ == ColumnRole::kSum;
    if (role_ == ColumnRole::kCount || role_ == ColumnRole::kSketch || (is_sum && !can_multiply)) {
      return nullptr;
    }
    Expr* value = as_expr(translation_->of_event(as_node(value_in(call_))));
    Expr* count =
        value == nullptr ? nullptr : events_that_meet(conjuncts_of(call_->aggfilter), translation_);
    if (count == nullptr) return nullptr;
    if (is_sum) {
      value = operation_of("*", cast_to(call_->aggtype, value), cast_to(call_->aggtype, count));
    }
    return only_where(is_positive(count), value);
  }

  Expr* of_part(Expr* value, Expr* condition) const {
    Aggref* part = with_value(call_, value);
    part->aggfilter = translation_->filter_and_then(call_, condition);
    return translation_->share_of(part, role_, true);
  }

  Expr* of_choice() const {
    const auto [condition, if_met, otherwise] = Choice::in(value_in(call_));
    if (condition == nullptr) return nullptr;
    if (is_null_constant(if_met)) return of_part(otherwise, opposite_of(condition));
    Expr* first = of_part(if_met, condition);
    if (first == nullptr || is_null_constant(otherwise)) return first;
    Expr* second = of_part(otherwise, opposite_of(condition));
    if (second == nullptr || role_ == ColumnRole::kSketch) return nullptr;
    if (role_ == ColumnRole::kCount || role_ == ColumnRole::kSum) {
      return first_not_null({operation_of("+", first, second), first, second});
    }
    MinMaxExpr* extreme = makeNode(MinMaxExpr);
    extreme->minmaxtype = exprType(as_node(first));
    extreme->minmaxcollid = extreme->inputcollid = call_->inputcollid;
    extreme->op =
        role_ == ColumnRole::kMin || role_ == ColumnRole::kBoolAnd ? IS_LEAST : IS_GREATEST;
    extreme->args = lappend(lappend(NIL, first), second);
    return &extreme->xpr;
  }

  const Aggref* call_;
  ColumnRole role_;
  Translation* translation_;
};

}  // namespace

Expr* derive_share(const Aggref* call, ColumnRole role, Translation* translation) {
  return Derivation(call, role, translation).share();
}

Expr* events_that_meet(List* conditions, Translation* translation) {
  Aggref* count = make_aggregate(F_COUNT_, NIL);
  count->aggfilter = conditions == NIL ? nullptr : make_ands_explicit(conditions);
  Expr* share = translation->share_of(count, ColumnRole::kCount, true);
  return share == nullptr ? nullptr : first_not_null({share, bigint_constant(0)});
}

Expr* is_positive(Expr* count) { return operation_of(">", count, bigint_constant(0)); }

}  // namespace hll::pg
