#include "pg/batch/rows/conditionals.h"
#include "pg/batch/rows/inspection.h"

extern "C" {
#include "nodes/makefuncs.h"
}

namespace hll::pg {
namespace {

class Negation final : public Expression {
 public:
  explicit Negation(Expression* argument) : argument_(argument) {}

  Vector evaluate(Batch& batch, Rows rows) override {
    const Vector argument = argument_->evaluate(batch, rows);
    rows.before(batch.count).for_each([=](int row) {
      result_[row] = BoolGetDatum(!DatumGetBool(argument.values[row]));
    });
    return {result_, argument.nulls};
  }

 private:
  Expression* argument_;
  Datum result_[kBatchRows];
};

// The first argument that has the deciding value ends it: true for OR, and false for AND.
class Junction final : public Expression {
 public:
  Junction(List* arguments, bool deciding) : arguments_(arguments), deciding_(deciding) {}

  Vector evaluate(Batch& batch, Rows rows) override {
    std::fill_n(result_.nulls, batch.count, false);
    bool has_nulls = false;
    uint16 positions[kBatchRows];
    for (int i = 0; i < list_length(arguments_) && rows.count > 0; ++i) {
      const Vector part = static_cast<Expression*>(list_nth(arguments_, i))->evaluate(batch, rows);
      rows = rows.before(batch.count);
      has_nulls |= part.nulls != nullptr;
      const auto is_open = [=, deciding = deciding_](int row) {
        return static_cast<bool>(part.is_null(row) | (DatumGetBool(part.values[row]) != deciding));
      };
      rows.for_each([=, deciding = deciding_](int row) {
        result_.values[row] = BoolGetDatum(is_open(row) != deciding);
        if (has_nulls) {
          const bool has_met_null = result_.nulls[row] | part.is_null(row);
          result_.nulls[row] = has_met_null & is_open(row);
        }
      });
      if (i + 1 < list_length(arguments_)) rows = rows.where(positions, is_open);
    }
    return result_.vector(has_nulls);
  }

 private:
  List* arguments_;
  bool deciding_;
  VectorBuffer result_;
};

// A result that is put together from several parts.
class Choice : public Expression {
 protected:
  Vector take(Expression* part, Batch& batch, Rows rows) {
    if (rows.count == 0) return {};
    const Vector values = part->evaluate(batch, rows);
    result_.take(values, rows.before(batch.count));
    return values;
  }

  VectorBuffer result_;
};

class Case final : public Choice {
 public:
  // A constant ELSE is given to all rows first, which saves finding those that are left for it.
  Case(List* conditions, List* results, Expression* otherwise, bool starts_with_else)
      : conditions_(conditions),
        results_(results),
        else_(otherwise),
        starts_with_else_(starts_with_else) {}

  Vector evaluate(Batch& batch, Rows rows) override {
    bool has_nulls = starts_with_else_ && take(else_, batch, rows).nulls != nullptr;
    uint16 chosen[kBatchRows];
    uint16 others[kBatchRows];
    rows = rows.before(batch.count);
    for (int i = 0; i < list_length(conditions_) && rows.count > 0; ++i) {
      const Vector condition =
          static_cast<Expression*>(list_nth(conditions_, i))->evaluate(batch, rows);
      const Rows met =
          rows.before(batch.count).where(chosen, [=](int row) { return condition.is_true(row); });
      has_nulls |=
          take(static_cast<Expression*>(list_nth(results_, i)), batch, met).nulls != nullptr;
      if (starts_with_else_ && i + 1 == list_length(conditions_)) break;
      rows =
          rows.before(batch.count).where(others, [=](int row) { return !condition.is_true(row); });
    }
    if (!starts_with_else_) has_nulls |= take(else_, batch, rows).nulls != nullptr;
    return result_.vector(has_nulls);
  }

 private:
  List* conditions_;
  List* results_;
  Expression* else_;
  bool starts_with_else_;
};

class Coalesce final : public Choice {
 public:
  explicit Coalesce(List* arguments) : arguments_(arguments) {}

  Vector evaluate(Batch& batch, Rows rows) override {
    uint16 positions[kBatchRows];
    foreach_ptr (Expression, argument, arguments_) {
      const Vector values = take(argument, batch, rows);
      if (values.nulls == nullptr) return result_.vector(false);
      rows = rows.before(batch.count).where(positions, [=](int row) { return values.nulls[row]; });
    }
    return result_.vector(rows.count > 0);
  }

 private:
  List* arguments_;
};

// In a condition of CASE x WHEN ..., a placeholder stands for x. Returns null if an inner
// expression has a placeholder too.
Expr* with_placeholder_replaced(Expr* condition, Var* tested) {
  int placeholders = 0;
  Node* replaced = rewrite(as_node(condition), [&](Node* node) {
    placeholders += int{IsA(node, CaseTestExpr)};
    return IsA(node, CaseTestExpr) ? as_node(tested) : nullptr;
  });
  return placeholders == 1 ? reinterpret_cast<Expr*>(replaced) : nullptr;
}

// CASE x WHEN ... must evaluate x once, however many conditions read it. So x becomes an input
// column, after the columns that the branches read.
Expression* simple_case_for(const CaseExpr* choice, const Compiler& compiler) {
  CaseExpr branches = *choice;
  branches.arg = nullptr;
  List* columns = vars_in(as_node(&branches));
  auto* searched = castNode(CaseExpr, replace_by_columns(as_node(&branches), columns));
  const Node* argument = as_node(choice->arg);
  Var* tested = makeVar(OUTER_VAR, list_length(columns) + 1, exprType(argument),
                        exprTypmod(argument), exprCollation(argument), 0);
  foreach_ptr (CaseWhen, branch, searched->args) {
    branch->expr = with_placeholder_replaced(branch->expr, tested);
    if (branch->expr == nullptr) return nullptr;
  }
  return compiler.compile_over(lappend(columns, choice->arg), &searched->xpr);
}

Expression* case_for(const CaseExpr* choice, const Compiler& compiler) {
  if (choice->arg != nullptr) return simple_case_for(choice, compiler);
  List* conditions = NIL;
  List* results = NIL;
  foreach_ptr (CaseWhen, branch, choice->args) {
    conditions = lappend(conditions, branch->expr);
    results = lappend(results, branch->result);
  }
  return create<Case>(compiler.compile_each(conditions), compiler.compile_each(results),
                      compiler.compile(choice->defresult), IsA(choice->defresult, Const));
}

}  // namespace

Expression* conditional_for(Expr* expression, const Compiler& compiler) {
  if (IsA(expression, CaseExpr)) return case_for(castNode(CaseExpr, expression), compiler);
  if (IsA(expression, CoalesceExpr)) {
    return create<Coalesce>(compiler.compile_each(castNode(CoalesceExpr, expression)->args));
  }
  if (!IsA(expression, BoolExpr)) return nullptr;
  const BoolExpr* junction = castNode(BoolExpr, expression);
  List* arguments = compiler.compile_each(junction->args);
  if (junction->boolop != NOT_EXPR) return create<Junction>(arguments, junction->boolop == OR_EXPR);
  return create<Negation>(static_cast<Expression*>(linitial(arguments)));
}

}  // namespace hll::pg
