#include "pg/batch/rows/general_expressions.h"
#include "pg/batch/rows/inspection.h"
#include "pg/support/scratch.h"

extern "C" {
#include "executor/executor.h"
#include "utils/datum.h"
}

namespace hll::pg {
namespace {

// The results of an expression that is computed a row at a time.
class RowResults {
 public:
  RowResults(Expr* expression, ExprContext* context)
      : storage_(Storage::of(exprType(as_node(expression)))),
        garbage_(storage_.by_value ? context->ecxt_per_tuple_memory : HLL_NEW_CONTEXT("hll row")),
        copies_(storage_.by_value ? nullptr : HLL_NEW_CONTEXT("hll results")) {}

  // `compute` gives a row's NullableDatum. Rows that are only in `rows` get NULL.
  template <typename Compute>
  Vector fill(Batch& batch, Rows rows, Rows computed, Compute compute) {
    if (!storage_.by_value) {
      MemoryContextReset(copies_);
      MemoryContextReset(garbage_);
    }
    bool has_nulls = computed.count < rows.count;
    for (int i = 0; has_nulls && i < rows.count; ++i) buffer_.nulls[rows.positions[i]] = true;
    size_t bytes = 0;
    MemoryContext caller = MemoryContextSwitchTo(garbage_);
    for (const int row : computed) {
      CHECK_FOR_INTERRUPTS();
      const NullableDatum result = compute(row);
      buffer_.values[row] = result.value;
      has_nulls |= buffer_.nulls[row] = result.isnull;
      if (!storage_.by_value && !result.isnull && !keep(&buffer_.values[row], &bytes)) {
        batch.count = row + 1;
        break;
      }
      // An expanded array, as || makes, is a child context, which its parent's size leaves out.
      if (unlikely(garbage_->firstchild != nullptr)) MemoryContextReset(garbage_);
      reset_if_large(garbage_);
    }
    MemoryContextSwitchTo(caller);
    were_long_ = bytes > kLongResult * computed.before(batch.count).count;
    return buffer_.vector(has_nulls);
  }

 private:
  // Where most results are longer, a batch for each row costs less than copying them.
  static constexpr size_t kLongResult = 8 * 1024;

  // Makes a result last until the next fill(), and returns whether more rows may follow. A long
  // result needs no copy if it ends the batch, since its row's garbage can then stay.
  bool keep(Datum* result, size_t* bytes) const {
    const size_t size = storage_.size_of(*result);
    if (unlikely(size > kLongResult) && (were_long_ || *bytes + size > kColumnBytes)) {
      *bytes += size;
      return false;
    }
    in_context(copies_, [&] { *result = datumCopy(*result, false, storage_.length); });
    *bytes += storage_.detoasted_size_of(*result);
    return *bytes <= kColumnBytes;
  }

  Storage storage_;
  MemoryContext garbage_;  // Private to this expression if a result may be left in it.
  MemoryContext copies_;
  bool were_long_ = false;  // On average, in the last batch.
  VectorBuffer buffer_;
};

class Scalar final : public Expression {
 public:
  Scalar(Expr* expression, ExprContext* context)
      : context_(context), storage_(Storage::of(exprType(as_node(expression)))) {
    if (IsA(expression, Const)) {
      value_ = {castNode(Const, expression)->constvalue, castNode(Const, expression)->constisnull};
    } else {
      state_ = ExecInitExpr(expression, nullptr);
      memory_ = HLL_NEW_CONTEXT("hll scalar");
    }
  }

  Vector evaluate(Batch& batch, Rows rows) override {
    if (state_ != nullptr) compute();
    if (!storage_.by_value && !value_.isnull) {
      // Whoever takes the rows may detoast or copy the value once for each.
      const size_t most = kColumnBytes / storage_.detoasted_size_of(value_.value) + 1;
      if (most < static_cast<size_t>(rows.count)) batch.count = rows.positions[most];
    }
    const int end = rows.end()[-1] + 1;
    std::fill_n(result_.values, end, value_.value);
    std::fill_n(result_.nulls, end, value_.isnull);
    return result_.vector(value_.isnull);
  }

 private:
  void compute() {
    MemoryContextReset(memory_);
    in_context(memory_, [&] { value_.value = ExecEvalExpr(state_, context_, &value_.isnull); });
    // A function may change an argument that it is given for writing.
    value_.value = MakeExpandedObjectReadOnly(value_.value, value_.isnull, storage_.length);
  }

  ExprContext* context_;
  Storage storage_;
  ExprState* state_ = nullptr;
  MemoryContext memory_ = nullptr;
  NullableDatum value_{};
  VectorBuffer result_;
};

class StrictCall final : public Expression {
 public:
  StrictCall(Expr* expression, const Call& call, ExprContext* context)
      : call_(call),
        count_(list_length(call.arguments)),
        varying_(allocate_zeroed<VaryingArgument>(count_)),
        arguments_(static_cast<FunctionCallInfo>(palloc0(SizeForFunctionCallInfo(count_)))),
        results_(expression, context) {
    fmgr_info(call.function, &function_);
    fmgr_info_set_expr(as_node(expression), &function_);
    InitFunctionCallInfoData(*arguments_, &function_, count_, call.collation, nullptr, nullptr);
    for (int i = 0; i < count_; ++i) {
      if (!is_scalar(call.argument(i))) varying_[varying_count_++].position = i;
    }
  }

  Vector evaluate(Batch& batch, Rows rows) override {
    uint16 positions[kBatchRows];
    const Rows complete = load_arguments(batch, rows, positions);
    FunctionCallInfo fcinfo = arguments_;
    return results_.fill(batch, rows.before(batch.count), complete, [&](int row) {
      for (int i = 0; i < varying_count_; ++i) {
        fcinfo->args[varying_[i].position].value = varying_[i].values[row];
      }
      fcinfo->isnull = false;
      const Datum value = FunctionCallInvoke(fcinfo);
      return NullableDatum{value, fcinfo->isnull};
    });
  }

 private:
  struct VaryingArgument {
    int position;
    const Datum* values;
  };

  // Returns the rows in which no argument is NULL.
  Rows load_arguments(Batch& batch, Rows rows, uint16* positions) {
    Rows complete = rows;
    for (int i = 0, next = 0; i < count_; ++i) {
      if (next == varying_count_ || varying_[next].position != i) {
        arguments_->args[i] = call_.compiled_argument(i)->evaluate_once();
        if (arguments_->args[i].isnull) complete.count = 0;
        continue;
      }
      const Vector argument = call_.compiled_argument(i)->evaluate(batch, rows.before(batch.count));
      varying_[next++].values = argument.values;
      complete = without_nulls(argument, complete.before(batch.count), positions);
    }
    return complete;
  }

  Call call_;
  int count_;
  VaryingArgument* varying_;
  int varying_count_ = 0;
  FmgrInfo function_{};
  FunctionCallInfo arguments_;
  RowResults results_;
};

// The interpreter reads from a slot that has just the columns that the expression uses.
class Interpreted final : public Expression {
 public:
  Interpreted(Expr* expression, ExprContext* context)
      : context_(context),
        vars_(vars_in(as_node(expression))),
        slot_(MakeSingleTupleTableSlot(ExecTypeFromExprList(vars_), &TTSOpsVirtual)),
        results_(expression, context) {
    Node* over_slot = replace_by_columns(as_node(expression), vars_);
    state_ = ExecInitExpr(reinterpret_cast<Expr*>(over_slot), nullptr);
    ExecStoreAllNullTuple(slot_);
  }

  Vector evaluate(Batch& batch, Rows rows) override {
    context_->ecxt_outertuple = slot_;
    return results_.fill(batch, rows, rows, [&](int row) {
      for (int i = 0; i < list_length(vars_); ++i) {
        const Vector& column = batch.columns[list_nth_node(Var, vars_, i)->varattno - 1];
        slot_->tts_values[i] = column.values[row];
        slot_->tts_isnull[i] = column.is_null(row);
      }
      NullableDatum result{};
      result.value = ExecEvalExpr(state_, context_, &result.isnull);
      return result;
    });
  }

 private:
  ExprContext* context_;
  List* vars_;
  TupleTableSlot* slot_;
  ExprState* state_;
  RowResults results_;
};

}  // namespace

Expression* scalar_expression(Expr* expression, ExprContext* context) {
  return create<Scalar>(expression, context);
}

Expression* strict_call(Expr* expression, const Call& call, ExprContext* context) {
  return create<StrictCall>(expression, call, context);
}

Expression* interpreted_expression(Expr* expression, ExprContext* context) {
  return create<Interpreted>(expression, context);
}

}  // namespace hll::pg
