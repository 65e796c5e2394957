// The columns that a caller asked about. They go by name, since partitions number them differently.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "utils/array.h"
#include "utils/rel.h"
}

namespace hll::pg {

struct Column {
  const char* name;
  bool countable;  // It can be hashed, and is stored: a virtual column has no statistics.
};

struct Columns {
  Column* items;
  int count;

  Column* begin() const { return items; }
  Column* end() const { return items + count; }

  // Those named, once each, or all of the table's for null.
  static Columns of(Relation table, ArrayType* names);
  Columns only_countable() const;
  // Quoted, with commas between.
  const char* as_sql() const;
};

}  // namespace hll::pg
