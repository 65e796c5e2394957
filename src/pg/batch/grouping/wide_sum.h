// A 128-bit sum as a numeric.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "utils/numeric.h"
}

namespace hll::pg {

inline Datum numeric_of(int64 value) { return NumericGetDatum(int64_to_numeric(value)); }

// PostgreSQL exports no such conversion, so the multiples of 2^64 are added as numerics.
inline Datum numeric_of_wide(int128 value) {
  const auto low = static_cast<int64>(value);
  if (low == value) return numeric_of(low);
  const Datum two_to_32 = numeric_of(int64{1} << 32U);
  const Datum two_to_64 = DirectFunctionCall2(numeric_mul, two_to_32, two_to_32);
  const Datum high = numeric_of(static_cast<int64>((value - low) >> 64));
  return DirectFunctionCall2(numeric_add, DirectFunctionCall2(numeric_mul, high, two_to_64),
                             numeric_of(low));
}

}  // namespace hll::pg
