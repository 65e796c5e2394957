#include <cmath>
#include <functional>
#include <memory>
#include <set>

#include "core/estimate/independence.h"
#include "core/hash/value_hash.h"
#include "unit/testing.h"

namespace hll::test {
namespace {

using Values = std::vector<int64_t>;

Frequencies frequencies_of(const Values& values) {
  const auto table = std::make_unique<FrequencyTable>();
  for (const int64_t value : values) table->add(hash_integer(value));
  return Frequencies::of(table.get(),
                         static_cast<double>(std::set(values.begin(), values.end()).size()));
}

TEST(Independence, PredictsThePairsOfIndependentColumns) {
  constexpr int64_t kRows = 40000;
  Random random(11);
  const auto share = [&] { return std::generate_canonical<double, 53>(random); };
  const std::function<int64_t(int64_t)> shapes[] = {
      [&](int64_t) { return 7; },
      [&](int64_t) { return random() % 3; },
      [&](int64_t) { return random() % 500; },
      [&](int64_t) { return std::llround(std::pow(1e5, share())); },  // Zipf.
      [&](int64_t) { return share() < 0.95 ? 0 : random() % 100; },
      [&](int64_t row) { return share() < 0.8 ? -(row % 101) : row; },
      [&](int64_t row) { return row; },
  };
  std::vector<Values> columns;
  for (const auto& shape : shapes) {
    Values& values = columns.emplace_back();
    for (int64_t row = 0; row < kRows; ++row) values.push_back(shape(row));
  }
  for (size_t a = 0; a < columns.size(); ++a) {
    const Frequencies first = frequencies_of(columns[a]);
    for (size_t b = 0; b < a; ++b) {
      std::set<int64_t> pairs;
      for (int64_t row = 0; row < kRows; ++row) {
        pairs.insert(columns[a][row] * 1000003 + columns[b][row]);
      }
      const Frequencies second = frequencies_of(columns[b]);
      const Frequencies* both[] = {&first, &second};
      const double ratio =
          independent_combinations(both, 2, kRows) / static_cast<double>(pairs.size());
      EXPECT_GT(ratio, 0.7) << a << " with " << b;
      EXPECT_LT(ratio, 1.15) << a << " with " << b;
    }
  }
}

}  // namespace
}  // namespace hll::test
