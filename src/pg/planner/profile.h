// Sketches of many columns from one scan.
#pragma once

#include "core/independence.h"
#include "core/sketch.h"

#include "pg/planner/table.h"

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
  Profile(Arena* arena, int column_count, bool with_groups);

  // In the current memory context.
  static Profile* make(int column_count, bool with_groups);

  // With groups, the scan includes child tables, and NULL is a value as it is to GROUP BY. Without,
  // it reads this table only and skips NULLs, as n_distinct does. SPI must be connected.
  static Profile* scan(Oid extension_schema, Oid table, const Columns& columns, bool with_groups);

  // `other` has the same shape.
  void merge(const Profile& other);
  // A whole number.
  double distinct(int sketch) const;

  int columns;
  bool groups;
  uint64_t rows = 0;
  // One for each column; then, with groups, one for each in the order of for_each_group().
  int sketch_count;
  Sketch* sketches;
  FrequencyTable* frequencies = nullptr;  // With groups, one for each column.
};

}  // namespace hll::pg
