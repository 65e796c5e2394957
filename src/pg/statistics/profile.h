// Sketches of some columns and of all their pairs and triples, from one scan. NULL is a value, as
// it is to GROUP BY.
#pragma once

#include "core/estimate/independence.h"
#include "core/sketch/sketch.h"

#include "pg/support/pg.h"

namespace hll::pg {

// Sketches of all pairs and triples: 16 columns make 696 of them, 11 MB.
constexpr int kMostGroupedColumns = 16;

// Visits (first, second, third) for each pair, whose third is -1, and then for that pair's triples.
template <typename Visitor>
void for_each_group(int columns, Visitor visit) {
  for (int first = 0; first < columns; ++first) {
    for (int second = first + 1; second < columns; ++second) {
      visit(first, second, -1);
      for (int third = second + 1; third < columns; ++third) visit(first, second, third);
    }
  }
}

struct Profile {
  Profile(Arena* arena, int column_count);

  // In the current memory context.
  static Profile* deserialize(Datum serialized);
  Datum serialize() const;

  // A row, as the hash of each column.
  void add(const uint64_t* hashes);
  // `other` has the same shape.
  void merge(const Profile& other);
  // A whole number.
  double distinct(int sketch) const;

  int columns;
  uint64_t rows = 0;
  // One for each column; then one for each group, in the order of for_each_group().
  int sketch_count;
  Sketch* sketches;
  FrequencyTable* frequencies;  // One for each column.
};

}  // namespace hll::pg
