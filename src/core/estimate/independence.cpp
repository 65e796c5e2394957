#include "core/estimate/independence.h"

#include <algorithm>
#include <cmath>

#include "core/base/host.h"

namespace hll {

Frequencies Frequencies::of(FrequencyTable* table, double distinct) {
  uint64_t* const buckets = table->rows;
  constexpr size_t kBuckets = FrequencyTable::kBuckets;
  std::nth_element(buckets, buckets + kBuckets / 2, buckets + kBuckets);
  // What rare values put into a bucket. With few values it is zero, and each has its own bucket.
  const uint64_t background = buckets[kBuckets / 2];

  double values[64] = {};
  double rows[64] = {};
  double rare_values = distinct;
  double rare_rows = 0;
  for (size_t i = 0; i < kBuckets; ++i) {
    const uint64_t common = buckets[i] > 4 * background ? buckets[i] - background : 0;
    rare_rows += static_cast<double>(buckets[i] - common);
    if (common == 0) continue;
    const int magnitude = 63 - __builtin_clzll(common);
    values[magnitude] += 1;
    rows[magnitude] += static_cast<double>(common);
    rare_values -= 1;
  }

  Frequencies result{{}, 0, distinct};
  const auto add_class = [&](double class_values, double class_rows) {
    if (class_rows > 0) {
      result.classes[result.class_count++] = {class_values, class_rows / class_values};
    }
  };
  for (size_t magnitude = 0; magnitude < 64; ++magnitude) {
    add_class(values[magnitude], rows[magnitude]);
  }
  add_class(std::min(std::max(rare_values, 1.0), rare_rows), rare_rows);
  return result;
}

double independent_combinations(const Frequencies* const* columns, size_t count, double rows) {
  const Frequencies constant{{{1, rows}}, 1, 1};
  const Frequencies* trio[] = {columns[0], columns[1], count > 2 ? columns[2] : &constant};
  // Each row of a value of the first column draws the other two at random. Leading with the
  // column that has the most values makes a unique key come out at exactly one per row.
  std::swap(trio[0], *std::max_element(trio, trio + 3, [](const auto* a, const auto* b) {
              return a->distinct < b->distinct;
            }));

  double combinations = 0;
  for (size_t j = 0; j < trio[1]->class_count; ++j) {
    host::poll();
    for (size_t k = 0; k < trio[2]->class_count; ++k) {
      const Frequencies::Class& second = trio[1]->classes[j];
      const Frequencies::Class& third = trio[2]->classes[k];
      const double drawn = std::min(second.rows_each / rows * third.rows_each / rows, 1.0);
      const double log_missed = std::log1p(-drawn);
      for (size_t i = 0; i < trio[0]->class_count; ++i) {
        const Frequencies::Class& first = trio[0]->classes[i];
        combinations +=
            first.values * second.values * third.values * -std::expm1(first.rows_each * log_missed);
      }
    }
  }
  return combinations;
}

}  // namespace hll
