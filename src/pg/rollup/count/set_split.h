// One value can hold only so much of an exact set. Where the rows of a group have more than that
// for a count(DISTINCT), they are merged several times, each time for one *part* of the members.
#pragma once

#include "pg/rollup/query/shape.h"
#include "pg/support/spi.h"

namespace hll::pg {

class SetSplit {
 public:
  // Finds the large groups. `rows` is a FROM item with the shape's columns.
  SetSplit(const Shape& shape, const char* rows, std::initializer_list<Argument> arguments,
           Planning planning);

  // For a read, which shows only the sets' counts. It keeps no part of any set.
  static SetSplit without_sets(const Shape& shape, const char* rows) { return {shape, rows}; }

  bool is_needed() const { return large_groups_->len > 0; }
  // If not, a distinct count cannot be had from its merged set.
  bool keeps_whole_sets() const { return keeps_sets_ && !is_needed(); }

  // The FROM clause. If a split is needed, it has each row once for each part of its group.
  const char* from_sql() const;
  // The number of a row's part, from 0, and what GROUP BY needs for it, with a comma before it.
  const char* part_sql() const { return is_needed() ? "part" : "0"; }
  const char* more_keys_sql() const { return is_needed() ? ", part" : ""; }
  // One of the shape's columns. Of a distinct count's set, it is the members of the row's part.
  const char* column_sql(int position) const;

 private:
  SetSplit(const Shape& shape, const char* rows) : shape_(shape), rows_(rows), keeps_sets_(false) {}

  const Shape& shape_;
  const char* rows_;
  bool keeps_sets_ = true;
  // For each large group, this has "WHEN <its keys' hash> THEN <its number of parts>".
  StringInfo large_groups_ = makeStringInfo();
};

}  // namespace hll::pg
