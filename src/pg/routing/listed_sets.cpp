#include "pg/routing/listed_sets.h"

#include <cmath>

#include "pg/rollup/query/rewriter.h"
#include "pg/routing/costs.h"
#include "pg/support/catalog.h"

extern "C" {
#include "catalog/pg_statistic.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"
}

namespace hll::pg {
namespace {

// The index of the roll-up's unfiltered count(value), or -1.
int find_count_of(Expr* value, const Definition& definition) {
  for (int i = 0; i < definition.shape.width(); ++i) {
    const Aggref* call = definition.column(i).aggregate;
    if (definition.shape.column(i).role == ColumnRole::kCount && call->args != NIL &&
        call->aggfilter == nullptr && equal(value_in(call), value)) {
      return i;
    }
  }
  return -1;
}

// The mean of a bigint column, from its statistics. None before the table has been analyzed.
std::optional<double> mean_of(Oid table, int index) {
  HeapTuple statistics = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(table),
                                         Int16GetDatum(index + 1), BoolGetDatum(false));
  if (statistics == nullptr) return {};
  double sum = 0;
  double share = 0;
  AttStatsSlot slot{};
  if (get_attstatsslot(&slot, statistics, STATISTIC_KIND_MCV, InvalidOid,
                       ATTSTATSSLOT_VALUES | ATTSTATSSLOT_NUMBERS)) {
    for (int i = 0; i < slot.nvalues; ++i) {
      sum += slot.numbers[i] * static_cast<double>(DatumGetInt64(slot.values[i]));
      share += slot.numbers[i];
    }
    free_attstatsslot(&slot);
  }
  if (get_attstatsslot(&slot, statistics, STATISTIC_KIND_HISTOGRAM, InvalidOid,
                       ATTSTATSSLOT_VALUES)) {
    for (int i = 0; i < slot.nvalues; ++i) {
      sum += (1 - share) / slot.nvalues * static_cast<double>(DatumGetInt64(slot.values[i]));
    }
    share = 1;
    free_attstatsslot(&slot);
  }
  ReleaseSysCache(statistics);
  return share > 0 ? std::optional(sum / share) : std::nullopt;
}

}  // namespace

List* ListedSet::all_in(const Rollup& rollup) {
  const Definition& definition = *rollup.definition;
  List* sets = NIL;
  for (int i = 0; i < definition.shape.width(); ++i) {
    if (!definition.is_set(i) || definition.column(i).aggregate->aggfilter != nullptr) continue;
    Expr* value = value_in(definition.column(i).aggregate);
    const int count = find_count_of(value, definition);
    // A set keeps char(n) without its padding.
    if (count >= 0 && getBaseType(exprType(as_node(value))) != BPCHAROID) {
      sets = lappend(sets, create<ListedSet>(ListedSet{i, count}));
    }
  }
  return sets;
}

Expr* ListedSet::value(const Rollup& rollup) const {
  return value_in(rollup.definition->column(set).aggregate);
}

double ListedSet::likely_members(const Rollup& rollup, PlannerInfo* root, int table) const {
  const Oid stored = rollup.description.stored;
  if (const int count = rollup.shape.distinct_count_over(set); count >= 0) {
    if (const std::optional<double> mean = mean_of(stored, count)) return std::max(*mean, 1.0);
  }

  // Without a distinct count to go by, the row's events are taken to have their values by chance.
  const double source_rows =
      std::max(root->simple_rel_array[table]->tuples, root->simple_rel_array[table]->rows);
  const double events = mean_of(stored, value_count)
                            .value_or(source_rows / std::max(TableSize::of(stored).rows, 1.0));
  Node* in_query = copy_of(as_node(value(rollup)));
  ChangeVarNodes(in_query, 1, table, 0);
  VariableStatData statistics{};
  examine_variable(root, in_query, 0, &statistics);
  bool is_guess = false;
  const double values = get_variable_numdistinct(&statistics, &is_guess);
  ReleaseVariableStats(statistics);
  return std::max(is_guess ? events : -values * std::expm1(-events / values), 1.0);
}

}  // namespace hll::pg
