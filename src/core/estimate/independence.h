// How many distinct combinations some columns would have if they were independent.
//
// Distinct counts alone cannot say: skewed columns have far fewer combinations than even ones, and
// would look correlated. So each column's frequencies are estimated too.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hll {

// Rows per bucket of a column's hashes. A common value stands out in its bucket.
struct FrequencyTable {
  static constexpr unsigned kBits = 15;
  static constexpr size_t kBuckets = size_t{1} << kBits;
  uint64_t rows[kBuckets];

  void add(uint64_t hash) { ++rows[hash >> (64 - kBits)]; }
};

// A column's values, grouped into classes of similar frequency.
struct Frequencies {
  struct Class {
    double values;
    double rows_each;
  };
  Class classes[65];
  size_t class_count;
  double distinct;

  // Reorders the table.
  static Frequencies of(FrequencyTable* table, double distinct);
};

// For two or three columns of a table with this many rows.
double independent_combinations(const Frequencies* const* columns, size_t count, double rows);

}  // namespace hll
