#include <utility>

#include "pg/batch/grouping/aggregate_catalog.h"
#include "pg/batch/grouping/aggregation.h"
#include "pg/batch/grouping/datum_measure.h"
#include "pg/batch/grouping/rights.h"
#include "pg/batch/rows/inspection.h"

extern "C" {
#include "executor/executor.h"
#include "optimizer/tlist.h"
}

namespace hll::pg {
namespace {

// In a new process, glibc gives freed memory back to the kernel once 128 kB lie at the heap's end.
// A batch's detoasted and computed values take more than that, so each batch would fault its pages
// in again, which takes longer than the work on them. Freeing one large block raises the threshold
// to twice that block's size, as it does after any large sort (see M_MMAP_THRESHOLD in mallopt(3)).
// Unlike a call of mallopt(), this leaves the threshold adaptive and keeps an operator's settings.
void let_malloc_keep_batch_memory() {
  constexpr size_t kLargeColumns = 16;
  static bool is_done = false;
  if (!std::exchange(is_done, true)) pfree(palloc(kLargeColumns * kColumnBytes));
}

Field field_of(Node* expression, int column) { return {column, Storage::of(exprType(expression))}; }

// A list with each Var at the index of its column, and null between them.
List* place_in_columns(List* columns, Var* var) {
  while (list_length(columns) < var->varattno) columns = lappend(columns, nullptr);
  lfirst(list_nth_cell(columns, var->varattno - 1)) = var;
  return columns;
}

FedMeasure measure_for(const Aggref* call, ExprContext* context) {
  const KnownAggregate* known = known_aggregate(call);
  if (known == nullptr) {
    elog(ERROR, "aggregate %u has changed since it was planned", call->aggfnoid);
  }
  if (known->is_sketch()) return sketch_measure(call, context);
  const List* arguments = get_tlist_exprs(call->args, true);
  if (known->method == Method::kStock) {
    return {stock_measure(call),
            argument_rows(arguments, func_strict(AggregateEntry::of(call->aggfnoid).transition),
                          context)};
  }
  return {known->method == Method::kExactCount   ? distinct_measure(call)
          : known->method == Method::kNumericSum ? numeric_sum_measure(call)
                                                 : integer_measure(call, known->method),
          arguments == NIL ? nullptr : compile(static_cast<Expr*>(linitial(arguments)), context)};
}

}  // namespace

// The batches that are grouped keep the input's columns that are needed, each in its place, and
// have the computed keys after them. Measures evaluate their arguments later, so that a spilled row
// holds only what the stock plan would spill.
Aggregation::Aggregation(const GroupingPlan& plan, ExprContext* context) : plan_(plan) {
  check_may_evaluate(
      as_node(list_concat(list_concat_copy(plan.conditions, plan.keys), plan.aggregates)));
  let_malloc_keep_batch_memory();
  layout_.is_order_sensitive = plan.is_order_sensitive;
  layout_.expressions = context;
  layout_.garbage = context->ecxt_per_tuple_memory;

  List* columns = NIL;
  List* argument_fields = NIL;
  foreach_ptr (Var, var, vars_in(as_node(list_concat_copy(plan.aggregates, plan.carried)))) {
    columns = place_in_columns(columns, var);
    argument_fields =
        lappend(argument_fields, create<Field>(field_of(as_node(var), var->varattno - 1)));
  }
  columns = add_keys(columns);
  layout_.column_count = list_length(columns);
  fields_ = create<Selection>(plan.conditions, columns, context);
  add_measures(context);
  groups_ = create<GroupingSets>(plan, layout_, argument_fields);
}

// Returns the columns with the keys among them.
List* Aggregation::add_keys(List* columns) {
  foreach_ptr (Node, key, plan_.keys) {
    if (IsA(key, Var)) columns = place_in_columns(columns, castNode(Var, key));
  }
  layout_.field_count = layout_.key_count = list_length(plan_.keys);
  Assert(layout_.key_count <= kMostKeys);
  layout_.keys = allocate<Key>(current_arena(), layout_.key_count);
  layout_.fields = allocate_zeroed<Field>(layout_.key_count);
  for (int k = 0; k < layout_.key_count; ++k) {
    auto* key = static_cast<Node*>(list_nth(plan_.keys, k));
    const Oid equality = list_nth_oid(plan_.equalities, k);
    check_may_execute(get_opcode(equality), GetUserId(), OBJECT_FUNCTION);
    new (&layout_.keys[k]) Key(exprType(key), equality, exprCollation(key));
    if (!IsA(key, Var)) columns = lappend(columns, key);
    const int number = IsA(key, Var) ? castNode(Var, key)->varattno : list_length(columns);
    layout_.fields[k] = field_of(key, number - 1);
  }
  return columns;
}

Measure* Aggregation::add_measure(FedMeasure fed, Expr* filter, ExprContext* context) {
  const int index = layout_.measure_count++;
  fed.measure->offset = layout_.state_bytes;
  layout_.state_bytes += MAXALIGN(fed.measure->state_size());
  layout_.measures[index] = fed.measure;
  new (&layout_.arguments[index])
      MeasureArgument(fed.values, filter == nullptr ? nullptr : compile(filter, context));
  return fed.measure;
}

void Aggregation::add_measures(ExprContext* context) {
  const int most = list_length(plan_.aggregates) + list_length(plan_.carried);
  layout_.measures = allocate_zeroed<Measure*>(most);
  layout_.arguments = allocate<MeasureArgument>(current_arena(), most);
  results_ = allocate_zeroed<Result>(most);

  foreach_ptr (Aggref, call, plan_.aggregates) {
    check_may_aggregate(call->aggfnoid);
    Result& result = results_[result_count_];
    const Oid final_function = AggregateEntry::of(call->aggfnoid).final;
    if (OidIsValid(final_function)) fmgr_info(final_function, &result.final_function);
    // The planner gives the same number to aggregates that can share a state. A union of sets and
    // their count do so only in its own plans.
    Assert(call->aggtransno >= 0);
    for (int i = 0; i < result_count_; ++i) {
      const Aggref* earlier = list_nth_node(Aggref, plan_.aggregates, i);
      if (earlier->aggtransno == call->aggtransno &&
          is_exact_count(earlier) == is_exact_count(call)) {
        result.measure = results_[i].measure;
      }
    }
    if (result.measure == nullptr) {
      result.measure = add_measure(measure_for(call, context), call->aggfilter, context);
    }
    ++result_count_;
  }
  foreach_ptr (Expr, column, plan_.carried) {
    results_[result_count_++].measure =
        add_measure(carried_measure(column, context), nullptr, context);
  }
}

void Aggregation::add(const Batch& input) {
  for (fields_->start(input); fields_->has_more();) {
    const Batch fields = fields_->next();
    if (fields.count > 0) groups_->add_rows(fields);
  }
}

bool Aggregation::next_row(Datum* values, bool* nulls) {
  int set = 0;
  NullableDatum keys[kMostKeys];
  Group group = groups_->next_group(&set, keys);
  if (group == nullptr) return false;

  const auto put = [&](NullableDatum field) {
    *values++ = field.value;
    *nulls++ = field.isnull;
  };
  std::for_each_n(keys, layout_.key_count, put);
  for (int i = 0; i < result_count_; ++i) {
    put(results_[i].measure->result(group, &results_[i].final_function));
  }
  foreach_ptr (List, positions, plan_.groupings) {
    // GROUPING() has a bit for each of its keys, which is 1 if the set leaves that key out.
    int bits = 0;
    foreach_int (position, positions) {
      bits = bits << 1 | (~list_nth_int(plan_.sets, set) >> position & 1);
    }
    put({Int32GetDatum(bits), false});
  }
  return true;
}

void Aggregation::clear() {
  groups_->clear();
  ReScanExprContext(layout_.expressions);
  for (int m = 0; m < layout_.measure_count; ++m) layout_.measures[m]->restart();
}

}  // namespace hll::pg
