// What hll_analyze and hll_correlations both need: a table's columns, its checks, SQL and results.
#pragma once

#include <initializer_list>

#include "pg/pg.h"

extern "C" {
#include "executor/spi.h"
#include "utils/array.h"
#include "utils/rel.h"
}

namespace hll::pg {

struct Column {
  const char* name;
  bool hashable;
};

struct Columns {
  Column* items;
  int count;

  Column* begin() const { return items; }
  Column* end() const { return items + count; }

  // Those named, once each, or all of the table's for null. Leaves the table locked for reading.
  static Columns of(Oid table, ArrayType* names);
  Columns only_hashable() const;
  // Quoted, with commas between.
  const char* as_sql() const;
};

// Refuses NULL.
Oid table_argument(FunctionCallInfo fcinfo, int position);

// Refuses what cannot have statistics.
Relation open_table(Oid table, LOCKMODE lock);

// Refuses a table of which the caller would see only some rows.
void require_all_rows(Oid table);

// Schema-qualified and quoted.
const char* sql_name(Oid table);

// Through SPI, which must be connected.
void execute(const char* statement);

// The extension can be in any schema, and the function being called is in it.
Oid extension_schema(FunctionCallInfo fcinfo);

// The rows of a set-returning function.
class ResultRows {
 public:
  explicit ResultRows(FunctionCallInfo fcinfo);
  void add(std::initializer_list<NullableDatum> fields);

 private:
  ReturnSetInfo* result_;
};

}  // namespace hll::pg
