#include "pg/batch/rows/compiler.h"
#include "pg/batch/rows/comparisons.h"
#include "pg/batch/rows/conditionals.h"
#include "pg/batch/rows/general_expressions.h"
#include "pg/batch/rows/in_lists.h"
#include "pg/batch/rows/inspection.h"
#include "pg/batch/rows/json_containment.h"
#include "pg/batch/rows/json_fields.h"
#include "pg/batch/rows/memo.h"
#include "pg/batch/rows/text_matches.h"
#include "pg/batch/rows/time_spans.h"

extern "C" {
#include "access/transam.h"
#include "pgstat.h"
}

namespace hll::pg {
namespace {

class ColumnReference final : public Expression {
 public:
  explicit ColumnReference(const Var* var) : index_(var->varattno - 1) { Assert(index_ >= 0); }

  Vector evaluate(Batch& batch, Rows /*rows*/) override {
    Assert(batch.columns[index_].values != nullptr);
    return batch.columns[index_];
  }

 private:
  int index_;
};

class NullCheck final : public Expression {
 public:
  NullCheck(Expression* argument, bool wants_null) : argument_(argument), wants_null_(wants_null) {}

  Vector evaluate(Batch& batch, Rows rows) override {
    const Vector argument = argument_->evaluate(batch, rows);
    rows.before(batch.count).for_each([=, wants_null = wants_null_](int row) {
      result_[row] = BoolGetDatum(argument.is_null(row) == wants_null);
    });
    return {result_, nullptr};
  }

 private:
  Expression* argument_;
  bool wants_null_;
  Datum result_[kBatchRows];
};

// An operation on a batch whose columns are the results of its inputs.
class Composition final : public Expression {
 public:
  Composition(List* inputs, Expression* operation)
      : inputs_(inputs),
        operation_(operation),
        columns_(allocate_zeroed<Vector>(list_length(inputs))) {}

  Vector evaluate(Batch& batch, Rows rows) override {
    Vector* column = columns_;
    foreach_ptr (Expression, input, inputs_) {
      *column++ = input->evaluate(batch, rows);
      rows = rows.before(batch.count);
    }
    Batch of_inputs{columns_, batch.count};
    const Vector result = operation_->evaluate(of_inputs, rows);
    batch.count = of_inputs.count;
    return result;
  }

 private:
  List* inputs_;
  Expression* operation_;
  Vector* columns_;
};

// Those of its arguments that vary, where it always evaluates them all. Else its columns.
List* inputs_of(Expr* operation) {
  List* inputs = NIL;
  foreach_ptr (Expr, argument, eager_arguments_of(operation)) {
    if (!is_scalar(argument)) inputs = list_append_unique(inputs, argument);
  }
  return inputs != NIL ? inputs : vars_in(as_node(operation));
}

// Only the interpreter keeps the statistics of track_functions, and they should count every row.
bool is_tracked(Expr* operation) {
  return pgstat_track_functions != TRACK_FUNC_OFF &&
         has_node(as_node(operation), calls_users_function);
}

// Its function is InvalidOid for anything but a call of a strict one.
Call strict_call_in(Expr* operation) {
  Call call{};
  if (IsA(operation, FuncExpr)) {
    const FuncExpr* node = castNode(FuncExpr, operation);
    call = {node->funcid, node->inputcollid, node->args, nullptr, nullptr};
  } else if (IsA(operation, OpExpr)) {
    const OpExpr* node = castNode(OpExpr, operation);
    call = {node->opfuncid, node->inputcollid, node->args, nullptr, nullptr};
  }
  return OidIsValid(call.function) && func_strict(call.function) ? call : Call{};
}

}  // namespace

// The operation's Vars number its inputs.
Expression* Compiler::compile_operation(Expr* operation, const List* inputs) const {
  if (is_tracked(operation)) return interpreted_expression(operation, context_);
  Call call = strict_call_in(operation);
  if (OidIsValid(call.function)) {
    call.compiled = compile_each(call.arguments);
    call.row_by_row = strict_call(operation, call, context_);
    for (const auto loop_for :
         {comparison_for, text_match_for, json_field_for, json_containment_for}) {
      if (Expression* loop = loop_for(call)) return loop;
    }
  } else {
    call.row_by_row = interpreted_expression(operation, context_);
    if (Expression* list = in_list_for(operation, call.row_by_row)) return list;
  }
  if (!caches_) return call.row_by_row;
  if (rounds_time(operation)) return with_time_spans(operation, call.row_by_row, context_);
  return with_memo(operation, inputs, call.row_by_row, context_);
}

Expression* Compiler::compile(Expr* expression) const {
  check_stack_depth();
  if (IsA(expression, Var)) return create<ColumnReference>(castNode(Var, expression));
  if (IsA(expression, RelabelType)) return compile(castNode(RelabelType, expression)->arg);
  if (is_scalar(expression)) return scalar_expression(expression, context_);
  if (Expression* conditional = conditional_for(expression, *this)) return conditional;
  if (IsA(expression, NullTest) && !castNode(NullTest, expression)->argisrow) {
    const NullTest* test = castNode(NullTest, expression);
    return create<NullCheck>(compile(test->arg), test->nulltesttype == IS_NULL);
  }

  const auto over = [=](const List* inputs) {
    return reinterpret_cast<Expr*>(replace_by_columns(as_node(expression), inputs));
  };
  const List* inputs = inputs_of(expression);
  const List* columns = vars_in(as_node(expression));
  if (!caches_ || equal(inputs, columns) || !rounds_time(expression)) {
    return create<Composition>(compile_each(inputs), compile_operation(over(inputs), inputs));
  }
  // One cache serves all the calls around a time.
  Compiler plain = *this;
  plain.caches_ = false;
  Expr* whole = over(columns);
  return create<Composition>(compile_each(columns),
                             with_time_spans(whole, plain.compile(whole), context_));
}

Expression* Compiler::compile_over(const List* inputs, Expr* expression) const {
  return create<Composition>(compile_each(inputs), compile(expression));
}

List* Compiler::compile_each(const List* expressions) const {
  List* compiled = NIL;
  foreach_ptr (Expr, expression, expressions) {
    compiled = lappend(compiled, expression == nullptr ? nullptr : compile(expression));
  }
  return compiled;
}

}  // namespace hll::pg
