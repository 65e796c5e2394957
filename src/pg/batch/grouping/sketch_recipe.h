// How the rows of an aggregate call reach its sketch.
#pragma once

#include "pg/batch/rows/expression.h"
#include "pg/functions/aggregates.h"

namespace hll::pg {

// Whether the aggregate's state is a sketch: ours, and any that users have built on our transition
// functions.
bool is_sketch_aggregate(Oid aggregate);

struct SketchRecipe {
  AccumulatorMaker maker;
  List* arguments;  // The row's value, and then the options, which are the same for all rows.
  Oid collation;

  // In hll_union_agg(hll_of(x)) and its like, the inner function's argument is taken as the value,
  // so that no sketch is stored on the way.
  static SketchRecipe of(const Aggref* call);

  Expr* value() const { return static_cast<Expr*>(linitial(arguments)); }
  // The expression whose results the accumulator takes. This may change the maker.
  Expression* compile_value(ExprContext* context);
};

// Evaluates a recipe's options, and makes its accumulator as the transition function would.
class AccumulatorFactory {
 public:
  AccumulatorFactory(const SketchRecipe& recipe, ExprContext* context);
  Accumulator make();

 private:
  AccumulatorMaker maker_;
  List* options_;
  FmgrInfo function_{};
  FunctionCallInfo call_;
};

// The parameters of the sketches that a call builds. False if it merges stored sketches, which
// bring their own.
bool find_built_params(const Aggref* call, Params* params);

}  // namespace hll::pg
