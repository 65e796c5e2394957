// SQL that adds some rows of each group, and subtracts others.
#pragma once

#include "pg/rollup/count/set_split.h"

#include "pg/rollup/query/shape.h"

namespace hll::pg {

// The aggregate for one of the shape's additive columns, given a column of weights.
const char* weighted_sum_sql(int position, const char* weight);

// One such result. The rows have a column `name`, which says how often to add the row. It is
// negative to subtract it, and NULL to leave it out. Only counts and sums can be subtracted. Other
// measures, and the span of times, are those of the added rows.
class WeightedSum {
 public:
  // With a `split`, the query also groups by the part.
  WeightedSum(const Shape& shape, const char* name, const SetSplit* split = nullptr)
      : shape_(shape),
        name_(name),
        split_(split != nullptr && !split->keeps_whole_sets() ? split : nullptr) {}

  // For the select list of a query that groups by the keys.
  const char* aggregates_sql() const;
  // For a query over that one: all the shape's columns and the span, as GroupRow::load() takes
  // them.
  const char* results_sql() const;
  int width() const { return shape_.width() + 2; }

 private:
  const char* column_sql(int position) const { return psprintf("%s_%d", name_, position); }
  const char* sum_sql(int position) const;
  const char* aggregates_of_distinct_count(int position) const;
  const char* distinct_count_sql(int position) const;

  const Shape& shape_;
  const char* name_;
  const SetSplit* split_;  // Null where the merged sets are whole.
};

}  // namespace hll::pg
