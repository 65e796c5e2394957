#include "pg/routing/estimate.h"
#include "pg/routing/reads.h"
#include "pg/support/calls.h"
#include "pg/times/time_chain.h"
#include "pg/times/times.h"

extern "C" {
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

// The chains that have no parameters.
List* known_among(const List* chains) {
  List* known = NIL;
  foreach_ptr (Node, chain, chains) {
    if (!has_node(chain, [](Node* node) { return IsA(node, Param); })) {
      known = lappend(known, chain);
    }
  }
  return known;
}

// A chain that fails for some times becomes a null.
List* as_time_chains(const List* chains) {
  List* made = NIL;
  foreach_ptr (Node, chain, chains) made = lappend(made, TimeChain::unless_failing(chain));
  return made;
}

Cost cost_of_gaps(const Route& route) {
  return cost_of_raw_share(route.raw_share, route.cost_without, route.source_cost);
}

RouteEstimate with_groups(const Rollup& rollup, const Route& route, double rows,
                          Cost cost_of_finding) {
  Cost cost = kLeastRouteCost + cost_of_finding + cost_of_merging(rows) + cost_of_gaps(route);
  if (reads_sets(rollup, route)) cost += cost_of_sets(rollup.description.stored, rows);
  if (!route.lists_members()) return {rows, cost};
  const double members = rows * route.members_in_row;
  return {members, cost + cost_of_listing(members)};
}

// A stand-in for a value that varies, like those of a calendar's rows. Null if its type has none.
Node* example_of(Node* value) {
  const Oid type = exprType(value);
  const Datum today = DirectFunctionCall1(
      timestamptz_date, TimestampTzGetDatum(GetCurrentTransactionStartTimestamp()));
  Expr* example = is_time_type(type)
                      ? &makeConst(DATEOID, -1, InvalidOid, sizeof(int32), today, false, true)->xpr
                  : type == INT4OID || type == INT8OID ? bigint_constant(1)
                                                       : nullptr;
  return example == nullptr ? nullptr
                            : as_node(evaluate_expr(cast_to(type, example), type, -1, InvalidOid));
}

class Periodicity {
 public:
  explicit Periodicity(const Definition& definition) {
    // Above its last known step, a time key changes no more often than there.
    walk(as_node(definition.time_key()), [&](Node* node) {
      if (key_ == nullptr && is_time_chain(node, definition.time)) {
        key_ = TimeChain::unless_failing(node);
      }
      return key_ == nullptr;
    });
  }

  // Of a few recent periods, the share in which a chain changes. One may be a border by chance.
  double share_that_splits(const List* chains) const {
    constexpr int kSamples = 4;
    constexpr int64 kStride = 37 * USECS_PER_DAY + 7 * USECS_PER_HOUR + 13 * USECS_PER_MINUTE;
    int split = 0;
    for (int i = 1; i <= kSamples && chains != NIL; ++i) {
      const TimeSpan period = key_->span_around(now_ - i * kStride);
      bool is_constant = true;
      foreach_ptr (TimeChain, chain, chains)
        is_constant = is_constant && chain->is_constant_over(period);
      if (is_constant && split == 0 && i == 2) break;
      split += int{!is_constant};
    }
    return split <= 1 ? 0.05 * split : static_cast<double>(split) / kSamples;
  }

  // Of the time within the bounds, the share that has expired or lies in a period that they cut.
  double share_of_edges(const List* bounds, int unknown_bounds, const ::Interval* expire) const {
    constexpr int64 kUsualLength = 30 * USECS_PER_DAY;
    constexpr int64 kUsualAge = 2 * 365 * USECS_PER_DAY;
    TimeSpan range{kInfinitePast, kInfiniteFuture};
    double edges = unknown_bounds == 0 ? 0 : unknown_bounds * key_->span_around(now_).length() / 2;
    foreach_ptr (TimeChain, bound, bounds) {
      const Time turn = bound->turning_point();
      if (turn == kNullTime) continue;
      const bool is_upper = bound->is_true_early();
      range = range.intersection(is_upper ? TimeSpan{kInfinitePast, turn}
                                          : TimeSpan{turn, kInfiniteFuture});
      const TimeSpan period = key_->span_around(turn);
      if (!bound->is_constant_over(period)) {
        edges +=
            (is_upper ? TimeSpan{period.earliest, turn} : TimeSpan{turn, period.latest}).length();
      }
    }
    if (range.latest == kInfiniteFuture) range.latest = std::max(now_, range.earliest + 1);
    if (range.earliest == kInfinitePast) {
      range.earliest = range.latest - (unknown_bounds > 0 ? kUsualLength : kUsualAge);
    }
    if (expire != nullptr) {
      edges += range.intersection({kInfinitePast, time_ago(expire)}).length();
    }
    return edges / std::max(range.length(), 1.0);
  }

 private:
  const TimeChain* key_ = nullptr;
  Time now_ = GetCurrentTransactionStartTimestamp();
};

}  // namespace

bool reads_sets(const Rollup& rollup, const Route& route) {
  bool found = false;
  foreach_int (index, route.columns) found |= index >= 0 && rollup.definition->is_set(index);
  return found;
}

List* known_values(const List* values, ParamListInfo parameters) {
  PlannerInfo* root = planner_with(parameters);
  List* known = NIL;
  foreach_ptr (Node, value, values) {
    Param* parameter = numbered_parameter(list_length(known) + 1, value);
    Node* result = IsA(value, Param) ? estimate_expression_value(root, value) : value;
    known = lappend(known, IsA(result, Const) ? result : as_node(parameter));
  }
  return known;
}

bool varies(Node* value, const Bitmapset* outer_parameters) {
  return IsA(value, Var) || (IsA(value, Param) && castNode(Param, value)->paramkind == PARAM_EXEC &&
                             bms_is_member(castNode(Param, value)->paramid, outer_parameters));
}

List* likely_values(const List* values, ParamListInfo parameters, const Bitmapset* outer_parameters,
                    bool* has_varying_value) {
  List* likely = known_values(values, parameters);
  for (int i = 0; i < list_length(likely); ++i) {
    auto* value = static_cast<Node*>(list_nth(values, i));
    if (!varies(value, outer_parameters)) continue;
    *has_varying_value = true;
    if (Node* example = example_of(value)) lfirst(list_nth_cell(likely, i)) = example;
  }
  return likely;
}

PeriodFit PeriodFit::of(const Rollup& rollup, const List* chains, const List* bounds) {
  if (rollup.definition->time == nullptr) return {};
  const List* known_chains = as_time_chains(known_among(list_difference(chains, bounds)));
  const List* known_bounds = as_time_chains(known_among(bounds));
  if (list_member_ptr(known_chains, nullptr) || list_member_ptr(known_bounds, nullptr)) {
    return {1, false, true};
  }
  const int unknown_bounds = list_length(bounds) - list_length(known_bounds);
  const Periodicity periods(*rollup.definition);
  const double share =
      periods.share_that_splits(known_chains) +
      periods.share_of_edges(known_bounds, unknown_bounds, rollup.options().expire);
  return {std::min(share, 1.0), unknown_bounds > 0, false};
}

// Bounds narrow the roll-up about as much as they narrow the table.
RouteEstimate RouteEstimate::rough(const Rollup& rollup, const Route& route, bool has_bounds) {
  const double part =
      has_bounds ? std::min(route.cost_without / std::max(route.source_cost, 1.0), 1.0) : 1;
  const TableSize size = TableSize::of(rollup.description.stored);
  return with_groups(rollup, route, part * size.rows, part * size.pages * seq_page_cost);
}

// Conditions on keys save pages only where the stored table has an index for them.
RouteEstimate RouteEstimate::of(const Rollup& rollup, const Route& route) {
  if (route.group_conditions == NIL) return rough(rollup, route, route.bounds != NIL);
  const TimeSpan range = range_within(known_among(route.bounds));
  const Plan* plan = plan_of_stored_rows(rollup, route, range)->planTree;
  return with_groups(rollup, route, plan->plan_rows, plan->total_cost);
}

// The runs share the finding of the rows, and get them merged by the keys that the scan gives. A
// window is taken for a month of a table that has a year.
RouteEstimate RouteEstimate::of_one_window(const Rollup& rollup, const Route& route) const {
  constexpr double kRuns = 100;
  constexpr double kWindows = 12;
  constexpr double kBlocks = 5;
  // Members are not merged ahead.
  if (route.lists_members()) return {rows / kWindows, cost / kWindows};
  bool gives_keys = false;
  foreach_int (index, route.columns)
    gives_keys |= index >= 0 && rollup.shape.column(index).is_key();
  const double merged = gives_keys ? rows / kWindows : std::min(rows, kBlocks);
  const Cost of_gaps = cost_of_gaps(route);
  return {merged, (cost - of_gaps) / kRuns + cost_of_merging(merged) +
                      (of_gaps > 0 ? kLeastGapCost + of_gaps / kWindows : 0)};
}

}  // namespace hll::pg
