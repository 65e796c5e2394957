#include <algorithm>

#include "core/sketch/params.h"

#include "pg/batch/grouping/known_aggregates.h"
#include "pg/batch/grouping/sketch_recipe.h"
#include "pg/batch/rows/inspection.h"
#include "pg/planner/batch_costs.h"
#include "pg/planner/batch_inputs.h"
#include "pg/times/time_chain.h"

extern "C" {
#include "catalog/pg_type.h"
#include "executor/nodeHash.h"
#include "optimizer/cost.h"
#include "optimizer/tlist.h"
#include "port/pg_bitutils.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
}

namespace hll::pg {
namespace {

constexpr double kDenseStateBytes = 1U << kDefaultLog2m;

// The planner takes date_trunc('day', ts) to have as many values as ts. We guess a few years' days,
// or ten years' months. 0 for any other key.
double values_of_rounded_time(Node* key) {
  const List* vars = vars_in(key);
  if (IsA(key, Var) || list_length(vars) != 1) return 0;
  if (rounds_to_months(key)) return 120;
  const Oid type = linitial_node(Var, vars)->vartype;
  return type == TIMESTAMPOID || type == TIMESTAMPTZOID ? 1000 : 0;
}

// The planner has statistics only for columns. A computed value of varying length is taken to be as
// wide as the columns that it is made from.
double width_of(PlannerInfo* root, Node* value) {
  PathTarget* columns = create_empty_pathtarget();
  columns->exprs = vars_in(value);
  const int of_columns = set_pathtarget_cost_width(root, columns)->width;
  if (IsA(value, Var)) return of_columns;
  const int of_type = get_typavgwidth(exprType(value), exprTypmod(value));
  return get_typlen(exprType(value)) > 0 ? of_type : std::max(of_type, of_columns);
}

// The argument of a min or max that keeps a string or an array as its state, or else null.
Node* kept_argument(const Aggref* call) {
  const bool keeps = call->aggtranstype == call->aggtype && call->aggtype != NUMERICOID &&
                     get_typlen(call->aggtype) < 0;
  return keeps ? as_node(linitial_node(TargetEntry, call->args)->expr) : nullptr;
}

// Whether one short row can make the state large, by an amount that no statistics tell.
bool has_state_of_unknown_size(const Aggref* call) {
  if (known_aggregate(call)->collects) return true;
  Node* value = kept_argument(call);
  if (known_aggregate(call)->is_sketch()) {
    const SketchRecipe recipe = SketchRecipe::of(call);
    if (recipe.maker == sketch_accumulator) value = as_node(recipe.value());
  }
  return value != nullptr && !IsA(strip_implicit_coercions(value), Var);
}

// What each row adds to a sketch's state. A stored sketch is about half its size in memory.
double state_growth(PlannerInfo* root, const Aggref* call) {
  constexpr double kItemBytes = 4;
  const SketchRecipe recipe = SketchRecipe::of(call);
  if (recipe.maker != sketch_accumulator || !IsA(recipe.value(), Var)) return kItemBytes;
  const double width = width_of(root, as_node(recipe.value()));
  // ANALYZE gives a TOASTed value the width of its pointer.
  return width == TOAST_POINTER_SIZE ? kDenseStateBytes : 2.0 * width;
}

}  // namespace

// Calls visit(the set's key mask, its base's key mask, whether it is derived) for each set.
template <typename Visitor>
void BatchCosts::for_each_set(Visitor visit) const {
  const int all_keys = (1 << list_length(plan_.keys)) - 1;
  if (plan_.sets == NIL) visit(all_keys, all_keys, false);
  const List* sources = plan_.source_sets();
  for (int set = 0; set < list_length(plan_.sets); ++set) {
    const int source = list_nth_int(sources, set);
    visit(list_nth_int(plan_.sets, set), list_nth_int(plan_.sets, source), source != set);
  }
}

double BatchCosts::groups_of(int key_mask, double rows) const {
  const auto estimate = [&](List* keys) {
    return keys == NIL ? 1 : estimate_num_groups(root_, keys, rows, nullptr, nullptr);
  };
  List* times = NIL;
  List* others = NIL;
  double most_times = 1;
  for (int k = 0; k < list_length(plan_.keys); ++k) {
    auto* key = static_cast<Node*>(list_nth(plan_.keys, k));
    if ((key_mask >> k & 1) == 0) continue;
    const double values = values_of_rounded_time(key);
    List** kind = values > 0 ? &times : &others;
    *kind = lappend(*kind, key);
    most_times = std::max(most_times, values);
  }
  return clamp_row_est(std::min(std::min(estimate(times), most_times) * estimate(others), rows));
}

// The planner assumes that a table's columns are correlated. This does not.
double BatchCosts::most_groups_of(int key_mask, double rows) const {
  double groups = 1;
  for (int k = 0; k < list_length(plan_.keys); ++k) {
    if ((key_mask >> k & 1) != 0) groups = std::min(groups * groups_of(1 << k, rows), rows);
  }
  return groups;
}

double BatchCosts::all_groups(double rows) const {
  double groups = 0;
  for_each_set(
      [&](int keys, int /*source*/, bool /*derived*/) { groups += groups_of(keys, rows); });
  return groups;
}

double BatchCosts::base_groups(double rows) const {
  double groups = 0;
  for_each_set([&](int keys, int /*source*/, bool is_derived) {
    if (!is_derived) groups += groups_of(keys, rows);
  });
  return groups;
}

Cost BatchCosts::of_grouping(Path* input, const GroupingPlan& bound) const {
  List* expressions = list_copy(bound.keys);
  foreach_ptr (Aggref, call, bound.aggregates) {
    expressions =
        lappend(list_concat(expressions, get_tlist_exprs(call->args, true)), call->aggfilter);
  }
  int steps = 0;
  for_each_set([&](int keys, int /*source*/, bool is_derived) {
    if (!is_derived) steps += pg_popcount32(keys) + list_length(plan_.aggregates);
  });
  const Cost each_row =
      cost_for_each_row(root_, expressions) + kBatchShare * cpu_operator_cost * steps;
  // A few rows do not repay setting up a batch.
  const Cost setup = 3 * cpu_tuple_cost;
  return input->total_cost - savings_in(root_, input) + setup + each_row * input->rows;
}

Cost BatchCosts::of_merging(double groups) const {
  return cpu_operator_cost * (list_length(plan_.keys) + list_length(plan_.aggregates)) * groups;
}

Cost BatchCosts::of_finishing(double rows, List* having) const {
  double merged = 0;
  for_each_set([&](int /*keys*/, int source, bool is_derived) {
    if (is_derived) merged += groups_of(source, rows);
  });
  const Cost each_group = kBatchShare * cpu_tuple_cost + cost_for_each_row(root_, having);
  return kBatchShare * of_merging(merged) + each_group * all_groups(rows);
}

double BatchCosts::group_bytes(int key_mask, double rows_in_group) const {
  constexpr double kStateBytes = 24;
  double bytes = 0;
  for (int k = 0; k < list_length(plan_.keys); ++k) {
    auto* key = static_cast<Node*>(list_nth(plan_.keys, k));
    if ((key_mask >> k & 1) != 0) bytes += width_of(root_, key);
  }
  foreach_ptr (Aggref, call, plan_.aggregates) {
    bytes += kStateBytes;
    if (Node* value = kept_argument(call)) bytes += width_of(root_, value);
    if (!known_aggregate(call)->is_sketch()) continue;
    bytes += std::min(state_growth(root_, call) * rows_in_group, kDenseStateBytes);
  }
  return bytes;
}

// One sort serves a chain of sets, each within the next. So two sets of one size need two.
double BatchCosts::sorts_in_stock_plan() const {
  int sets_of_size[kMostKeys + 1] = {};
  for_each_set(
      [&](int keys, int /*source*/, bool /*derived*/) { ++sets_of_size[pg_popcount32(keys)]; });
  return *std::max_element(std::begin(sets_of_size), std::end(sets_of_size));
}

bool BatchCosts::states_may_outgrow_memory(double rows) const {
  foreach_ptr (Aggref, call, plan_.aggregates) {
    if (has_state_of_unknown_size(call)) {
      return all_groups(rows) * kDenseStateBytes > static_cast<double>(get_hash_memory_limit());
    }
  }
  return false;
}

// Two kinds of grouping are at risk. Once derived sets outgrow memory, a base's group is spilled
// once for each set that it feeds. And groups of TOASTed sketches are large, while a sort moves
// only the pointers.
bool BatchCosts::would_spill_too_much(const Path* input) const {
  constexpr double kRowHeaderBytes = 24;
  const double rows = std::max(input->rows, 1.0);
  const double row_bytes = kRowHeaderBytes + input->pathtarget->width;
  const auto limit = static_cast<double>(get_hash_memory_limit());
  double base_memory = 0;
  double derived_memory = 0;
  double merged_bytes = 0;
  for_each_set([&](int keys, int source, bool is_derived) {
    const double groups = most_groups_of(keys, rows);
    (is_derived ? derived_memory : base_memory) += groups * group_bytes(keys, rows / groups);
    const double source_groups = most_groups_of(source, rows);
    if (is_derived) merged_bytes += source_groups * group_bytes(keys, rows / source_groups);
  });
  const double share_spilled = std::max(1 - limit / 4 / std::max(derived_memory, 1.0), 0.0);
  const bool merges_toasted =
      group_bytes(0, 1) >= kDenseStateBytes && row_bytes < kDenseStateBytes / 8;
  if (merged_bytes > 0 && states_may_outgrow_memory(rows)) return true;
  return share_spilled * merged_bytes > 2 * sorts_in_stock_plan() * rows * row_bytes ||
         (merges_toasted && base_memory > limit);
}

}  // namespace hll::pg
