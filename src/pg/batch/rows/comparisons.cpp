#include <utility>

#include "pg/batch/rows/comparisons.h"
#include "pg/batch/rows/inspection.h"
#include "pg/values/stored_numeric.h"

extern "C" {
#include "catalog/pg_type.h"
#include "utils/date.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

// For which orders of its operands a comparison holds.
struct Outcomes {
  bool less;
  bool equal;
  bool greater;

  bool hold_for(bool is_less, bool is_greater) const {
    return (less & is_less) | (greater & is_greater) | (equal & !is_less & !is_greater);
  }
};

constexpr Outcomes kOutcomes[] = {{true, false, false}, {true, true, false}, {false, true, false},
                                  {true, false, true},  {false, true, true}, {false, false, true}};

// The functions of <, <=, =, <>, >= and >.
#define HLL_OPERATORS(left, right)                                                      \
  {                                                                                     \
    F_##left##LT##right, F_##left##LE##right, F_##left##EQ##right, F_##left##NE##right, \
        F_##left##GE##right, F_##left##GT##right                                        \
  }
constexpr Oid kIntegerOperators[][6] = {
    HLL_OPERATORS(INT2, ),  HLL_OPERATORS(INT4, ),       HLL_OPERATORS(INT8, ),
    HLL_OPERATORS(INT24, ), HLL_OPERATORS(INT42, ),      HLL_OPERATORS(INT28, ),
    HLL_OPERATORS(INT82, ), HLL_OPERATORS(INT48, ),      HLL_OPERATORS(INT84, ),
    HLL_OPERATORS(DATE_, ), HLL_OPERATORS(TIMESTAMP_, ), HLL_OPERATORS(TIMESTAMPTZ_, )};
constexpr Oid kNumericOperators[][6] = {HLL_OPERATORS(NUMERIC_, )};
// For these the right side is converted first, so it must be the scalar.
constexpr Oid kConvertingOperators[][6] = {HLL_OPERATORS(TIMESTAMP_, _DATE),
                                           HLL_OPERATORS(TIMESTAMPTZ_, _DATE),
                                           HLL_OPERATORS(TIMESTAMPTZ_, _TIMESTAMP)};

template <size_t kRows>
const Outcomes* find(const Oid (&operators)[kRows][6], Oid function) {
  for (const auto& row : operators) {
    for (size_t i = 0; i < std::size(row); ++i) {
      if (row[i] == function) return &kOutcomes[i];
    }
  }
  return nullptr;
}

struct Operand {
  Expression* expression;
  Oid type;
  int length;
};

Operand operand(const Call& call, int position) {
  const Oid type = getBaseType(exprType(as_node(call.argument(position))));
  return {call.compiled_argument(position), type, get_typlen(type)};
}

class Comparison : public Expression {
 public:
  Comparison(Operand column, Operand scalar, Outcomes outcomes, Expression* row_by_row)
      : column_(column), scalar_(scalar), outcomes_(outcomes), row_by_row_(row_by_row) {}

 protected:
  Operand column_;
  Operand scalar_;
  Outcomes outcomes_;
  Expression* row_by_row_;
  Datum result_[kBatchRows];
};

class NumericComparison final : public Comparison {
 public:
  using Comparison::Comparison;

  Vector evaluate(Batch& batch, Rows rows) override {
    const auto find_units = [](Datum value, int128* units) {
      return !is_toasted(value) && StoredNumeric::of(bytes_of(value)).find_units(units);
    };
    const NullableDatum scalar = scalar_.expression->evaluate_once();
    int128 bound = 0;
    if (scalar.isnull || !find_units(scalar.value, &bound)) {
      return row_by_row_->evaluate(batch, rows);
    }
    const Vector column = batch.columns[0];
    uint16 positions[kBatchRows];
    const Rows unusual = without_nulls(column, rows, positions).where(positions, [&](int row) {
      int128 value = 0;
      const bool is_ordinary = find_units(column.values[row], &value);
      result_[row] = BoolGetDatum(outcomes_.hold_for(value<bound, value> bound));
      return !is_ordinary;
    });
    if (unusual.count > 0) {
      const Datum* computed = row_by_row_->evaluate(batch, unusual).values;
      for (const int row : unusual) result_[row] = computed[row];
    }
    return {result_, column.nulls};
  }
};

class IntegerComparison final : public Comparison {
 public:
  using Comparison::Comparison;

  Vector evaluate(Batch& batch, Rows rows) override {
    const NullableDatum scalar = scalar_.expression->evaluate_once();
    int overflow = 0;
    const int64 bound = scalar.isnull ? 0 : converted(scalar.value, &overflow);
    if (scalar.isnull || overflow != 0) return row_by_row_->evaluate(batch, rows);

    const Vector column = batch.columns[0];
    const auto [less, equal, greater] = outcomes_;
    const int length = column_.length;
    // Each comparison says that a value is inside a range, or outside it.
    const bool is_inside = equal;
    const int64 low = less == equal ? PG_INT64_MIN : bound;
    const uint64 width = static_cast<uint64>(greater == equal ? PG_INT64_MAX : bound) - low;
    rows.for_each([=](int row) {
      const uint64 value = widened(column.values[row], length);
      result_[row] = BoolGetDatum((value - low <= width) == is_inside);
    });
    return {result_, column.nulls};
  }

 private:
  int64 converted(Datum scalar, int* overflow) const {
    if (column_.type == TIMESTAMPTZOID && scalar_.type == TIMESTAMPOID) {
      return timestamp2timestamptz_opt_overflow(DatumGetTimestamp(scalar), overflow);
    }
    if (column_.type == TIMESTAMPTZOID && scalar_.type == DATEOID) {
      return date2timestamptz_opt_overflow(DatumGetDateADT(scalar), overflow);
    }
    if (column_.type == TIMESTAMPOID && scalar_.type == DATEOID) {
      return date2timestamp_opt_overflow(DatumGetDateADT(scalar), overflow);
    }
    return widened(scalar, scalar_.length);
  }
};

template <typename Kind, size_t kRows>
Expression* comparison_by(const Oid (&operators)[kRows][6], const Call& call, int column) {
  const Outcomes* found = find(operators, call.function);
  if (found == nullptr) return nullptr;
  Outcomes outcomes = *found;
  if (column == 1) std::swap(outcomes.less, outcomes.greater);
  return create<Kind>(operand(call, column), operand(call, 1 - column), outcomes, call.row_by_row);
}

}  // namespace

Expression* comparison_for(const Call& call) {
  if (list_length(call.arguments) != 2) return nullptr;
  const int column = is_scalar(call.argument(0)) ? 1 : 0;
  if (!is_scalar(call.argument(1 - column))) return nullptr;

  for (Expression* found :
       {comparison_by<IntegerComparison>(kIntegerOperators, call, column),
        column == 0 ? comparison_by<IntegerComparison>(kConvertingOperators, call, column)
                    : nullptr,
        comparison_by<NumericComparison>(kNumericOperators, call, column)}) {
    if (found != nullptr) return found;
  }
  return nullptr;
}

}  // namespace hll::pg
