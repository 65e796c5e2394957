// Running SQL. SPI must be connected.
#pragma once

#include <initializer_list>

#include "pg/support/pg.h"

extern "C" {
#include "catalog/pg_type.h"
#include "executor/spi.h"
}

namespace hll::pg {

struct Argument {
  Oid type;
  Datum value;
};

inline Argument oid_argument(Oid object) { return {OIDOID, ObjectIdGetDatum(object)}; }

// Returns the number of rows processed.
uint64 execute(const char* statement, std::initializer_list<Argument> arguments = {});

// From the last statement's result, counting from 0. It is 0 for NULL.
Datum result_field(uint64 row, int column);

// Parses and analyzes one SELECT, and runs nothing.
Query* analyze_select(const char* text);

// Schema-qualified and quoted.
const char* sql_name(Oid relation);

// Takes back what default privileges gave others on a new relation.
void make_private(Oid relation);

}  // namespace hll::pg
