#include "pg/rollup/catalog/state_columns.h"
#include "pg/rollup/catalog/group_row.h"

extern "C" {
#include "catalog/pg_type.h"
}

namespace hll::pg {
namespace {

constexpr BookkeepingColumn kStateColumns[kStateWidth] = {
    {"secret", UUIDOID},      {"origin", INT8OID}, {"stamp", INT8OID},
    {"earliest", INT8OID},    {"latest", INT8OID}, {"written_at", TIMESTAMPTZOID},
    {"leaf", OIDOID},         {"file", OIDOID},    {"protected", BOOLOID},
    {"had_groups", BOOLOID},  {"kind", TEXTOID},   {"note", TEXTOID},
    {"outline", TEXTARRAYOID}};

}  // namespace

const char* state_columns_sql() {
  const char* sql = nullptr;
  for (const BookkeepingColumn& column : kStateColumns) {
    const char* own = psprintf("%s %s", column.name, format_type_be(column.type));
    sql = sql == nullptr ? own : psprintf("%s, %s", sql, own);
  }
  return sql;
}

bool has_state_columns(TupleDesc table) {
  bool fits = table->natts == kStateWidth;
  for (int i = 0; fits && i < kStateWidth; ++i) {
    fits = TupleDescAttr(table, i)->atttypid == kStateColumns[i].type &&
           strcmp(NameStr(TupleDescAttr(table, i)->attname), kStateColumns[i].name) == 0;
  }
  return fits;
}

}  // namespace hll::pg
