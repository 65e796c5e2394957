#include "pg/rollup/count/weighted_sql.h"
#include "pg/support/catalog.h"

namespace hll::pg {

// Not every type that can be summed has a minus sign.
const char* weighted_sum_sql(int position, const char* weight) {
  return psprintf("sum(CASE %s WHEN 1 THEN c%d ELSE c%d * %s END)", weight, position, position,
                  weight);
}

const char* WeightedSum::aggregates_of_distinct_count(int position) const {
  const int set = shape_.column(position - 1).sum_column;
  const char* sets =
      psprintf("count(c%d) FILTER (WHERE %s > 0) AS %s_sets", set, name_, column_sql(position));
  if (split_ == nullptr) return sets;
  return psprintf("%s, %s(c%d) FILTER (WHERE %s > 0 AND %s = 0) AS %s", sets,
                  own_name("hll_rollup_count_members"), set, name_, split_->part_sql(),
                  column_sql(position));
}

// Rows without a set had no values, or are history from a query that did not keep them.
const char* WeightedSum::distinct_count_sql(int position) const {
  const ShapeColumn& column = shape_.column(position - 1);
  const char* count =
      split_ != nullptr ? column_sql(position)
                        : psprintf("%s(%s)", own_name("hll_count"), column_sql(column.sum_column));
  return psprintf("CASE WHEN %s_sets > 0 OR %s = 0 THEN %s END", column_sql(position),
                  column_sql(column.count_column), count);
}

const char* WeightedSum::aggregates_sql() const {
  const char* measures = shape_.list([&](const ShapeColumn& column, int position) -> const char* {
    if (column.role == ColumnRole::kDistinctCount) return aggregates_of_distinct_count(position);
    if (column.is_key() || column.is_derived()) return nullptr;
    const char* value =
        split_ != nullptr ? split_->column_sql(position) : numbered_column(column, position);
    const char* merged = column.is_additive()
                             ? weighted_sum_sql(position, name_)
                             : psprintf("%s(%s) FILTER (WHERE %s > 0)",
                                        merging_aggregate_sql(column.role), value, name_);
    const bool is_events = column.role == ColumnRole::kEvents;
    return psprintf("%s::%s AS %s", is_events ? psprintf("coalesce(%s, 0)", merged) : merged,
                    column.type_sql(), column_sql(position));
  });
  return psprintf(
      "%s, min(earliest) FILTER (WHERE %s > 0) AS %s_earliest, max(latest) FILTER (WHERE %s > 0) "
      "AS %s_latest",
      measures, name_, name_, name_, name_);
}

// A sum from which all values have been subtracted is NULL, and not 0.
const char* WeightedSum::sum_sql(int position) const {
  const char* sum = column_sql(position);
  const int count = shape_.column(position - 1).count_column;
  if (count == 0) return sum;
  return psprintf("CASE WHEN %s <> 0 OR %s <> %s * 0 THEN %s END", column_sql(count), sum, sum,
                  sum);
}

const char* WeightedSum::results_sql() const {
  const char* columns = shape_.list([&](const ShapeColumn& column, int position) -> const char* {
    if (column.is_key()) return numbered_column(column, position);
    if (column.role == ColumnRole::kSum) return sum_sql(position);
    if (!column.is_derived()) return column_sql(position);
    if (column.role == ColumnRole::kDistinctCount) return distinct_count_sql(position);
    return psprintf("%s::%s / nullif(%s, 0)", column_sql(column.sum_column), column.type_sql(),
                    column_sql(column.count_column));
  });
  return psprintf("%s, %s_earliest, %s_latest", columns, name_, name_);
}

}  // namespace hll::pg
