// SQL that adds some rows of each group, and subtracts others.
#pragma once

#include "pg/rollup/query/shape.h"

namespace hll::pg {

// One such result. The rows have a column `name`, which is 1 to add the row, -1 to subtract it, and
// NULL to leave it out. Only counts and sums can be subtracted. Other measures, and the span of
// times, are those of the added rows.
class WeightedSum {
 public:
  WeightedSum(const Shape& shape, const char* name) : shape_(shape), name_(name) {}

  // For the select list of a query that groups by the keys.
  const char* aggregates_sql() const;
  // For a query over that one: all the shape's columns and the span, as GroupRow::load() takes
  // them.
  const char* results_sql() const;
  int width() const { return shape_.width() + 2; }

  // These are also for that outer query.
  const char* events_sql() const { return column_sql(shape_.events_index() + 1); }
  const char* equals_sql(const WeightedSum& other) const;

 private:
  const char* column_sql(int position) const { return psprintf("%s_%d", name_, position); }
  const char* sum_sql(int position) const;

  const Shape& shape_;
  const char* name_;
};

}  // namespace hll::pg
