#include "pg/batch/grouping/sketch_recipe.h"
#include "pg/batch/grouping/aggregate_catalog.h"
#include "pg/batch/rows/compiler.h"
#include "pg/batch/rows/inspection.h"
#include "pg/batch/rows/row_hash.h"
#include "pg/compat/aggregates.h"
#include "pg/support/catalog.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "optimizer/tlist.h"
}

namespace hll::pg {
namespace {

AccumulatorMaker maker_for(Oid transition) {
  const PGFunction code = own_code(transition);
  for (const auto find :
       {maker_of_value_transition, maker_of_exchange_transition, maker_of_hash_transition}) {
    if (const AccumulatorMaker maker = find(code)) return maker;
  }
  return nullptr;
}

// For the arguments of hll_of, whose sketches hll_union_agg would merge.
Accumulator singleton_accumulator(FunctionCallInfo fcinfo) {
  return value_accumulator(fcinfo).counting_null_as_empty();
}

uint64_t as_it_is(Datum hash) { return DatumGetUInt64(hash); }

ValueHasher ready_hasher(ScalarHash::of<as_it_is>());

// For values that come as their hashes.
Accumulator hashed_value_accumulator(FunctionCallInfo fcinfo) {
  return Accumulator::of_values(&ready_hasher, format2_argument(fcinfo, 2));
}

// The function that makes the sketches to be merged, if it is ours and only its value varies.
PGFunction inner_function(const SketchRecipe& recipe) {
  if (recipe.maker != sketch_accumulator || !IsA(recipe.value(), FuncExpr)) return nullptr;
  const FuncExpr* call = castNode(FuncExpr, recipe.value());
  return list_length(call->args) < 2 || is_scalar(static_cast<Expr*>(lsecond(call->args)))
             ? own_code(call->funcid)
             : nullptr;
}

SketchRecipe of_inner_arguments(const SketchRecipe& recipe, AccumulatorMaker maker) {
  const FuncExpr* call = castNode(FuncExpr, recipe.value());
  return {maker, call->args, call->inputcollid};
}

}  // namespace

bool is_sketch_aggregate(Oid aggregate) {
  if (aggregate < FirstNormalObjectId) return false;
  const AggregateEntry entry = AggregateEntry::of(aggregate);
  return entry.is_plain && entry.initial_value == nullptr && OidIsValid(entry.final) &&
         maker_for(entry.transition) != nullptr;
}

SketchRecipe SketchRecipe::of(const Aggref* call) {
  const SketchRecipe recipe{maker_for(AggregateEntry::of(call->aggfnoid).transition),
                            get_tlist_exprs(call->args, true), call->inputcollid};
  Assert(recipe.maker != nullptr);
  const PGFunction inner = inner_function(recipe);
  if (inner == hll_of) return of_inner_arguments(recipe, singleton_accumulator);
  const AccumulatorMaker importer = maker_of_importer(inner);
  return importer != nullptr ? of_inner_arguments(recipe, importer) : recipe;
}

Expression* SketchRecipe::compile_value(ExprContext* context) {
  const bool hashes_values = maker == value_accumulator || maker == singleton_accumulator;
  if (!hashes_values || !IsA(value(), RowExpr) ||
      castNode(RowExpr, value())->row_typeid != RECORDOID) {
    return compile(value(), context);
  }
  maker = hashed_value_accumulator;
  return row_hash_for(castNode(RowExpr, value()), context);
}

// A maker reads the types and options from a call of (state, value, options...).
AccumulatorFactory::AccumulatorFactory(const SketchRecipe& recipe, ExprContext* context)
    : maker_(recipe.maker), options_(compile_each(list_copy_tail(recipe.arguments, 1), context)) {
  List* arguments = lcons(makeNullConst(INTERNALOID, -1, InvalidOid), list_copy(recipe.arguments));
  function_.fn_expr = as_node(makeFuncExpr(InvalidOid, INTERNALOID, arguments, InvalidOid,
                                           recipe.collation, COERCE_EXPLICIT_CALL));
  function_.fn_mcxt = CurrentMemoryContext;
  call_ = static_cast<FunctionCallInfo>(palloc0(SizeForFunctionCallInfo(list_length(arguments))));
  InitFunctionCallInfoData(*call_, &function_, list_length(arguments), recipe.collation, nullptr,
                           nullptr);
}

Accumulator AccumulatorFactory::make() {
  int position = 2;
  foreach_ptr (Expression, option, options_) call_->args[position++] = option->evaluate_once();
  return maker_(call_);
}

bool find_built_params(const Aggref* call, Params* params) {
  SketchRecipe recipe = SketchRecipe::of(castNode(Aggref, expression_planner(&copy_of(call)->xpr)));
  if (inner_function(recipe) == hll_of_elements) {
    recipe = of_inner_arguments(recipe, value_accumulator);
  }
  const Accumulator accumulator = AccumulatorFactory(recipe, CreateStandaloneExprContext()).make();
  *params = accumulator.params();
  return !accumulator.takes_sketches();
}

}  // namespace hll::pg
