// Some values of a roll-up's time key, to be passed to SQL.
#pragma once

#include "pg/rollup/query/shape.h"
#include "pg/support/spi.h"

extern "C" {
#include "utils/array.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {

class Periods {
 public:
  explicit Periods(const Shape& shape)
      : shape_(&shape),
        values_(initArrayResult(shape.period_type(), CurrentMemoryContext, false)) {}

  void add(NullableDatum period) {
    accumArrayResult(values_, period.value, period.isnull, values_->element_type,
                     values_->mcontext);
    has_null_ |= period.isnull;
  }
  int count() const { return values_->nelems; }
  void clear() {
    values_->nelems = 0;
    has_null_ = false;
  }

  // As an array, in their order.
  Argument argument() const {
    int length = count();
    int first = 1;
    return {
        get_array_type(values_->element_type),
        makeMdArrayResult(values_, int{length > 0}, &length, &first, CurrentMemoryContext, false)};
  }

  // SQL: whether a row's period is one of them, given the number of that argument. It can be NULL
  // instead of false.
  const char* contains_sql(int argument, const char* period = nullptr) const {
    if (period == nullptr) period = shape_->period_sql();
    return psprintf("(%s = ANY ($%d) OR %s AND %s IS NULL)", period, argument,
                    has_null_ ? "true" : "false", period);
  }

 private:
  const Shape* shape_;
  ArrayBuildState* values_;
  bool has_null_ = false;
};

}  // namespace hll::pg
