// Queries of the catalogs whose rows are read by column name. This needs SPI.
#pragma once

#include "pg/support/spi.h"

extern "C" {
#include "utils/snapmgr.h"
}

namespace hll::pg {

struct CatalogRow {
  HeapTuple tuple;
  TupleDesc columns;

  // Null for NULL.
  const char* text(const char* column) const {
    return SPI_getvalue(tuple, columns, position_of(column));
  }
  Oid oid(const char* column) const { return DatumGetObjectId(value(column)); }
  // False for NULL.
  bool flag(const char* column) const { return DatumGetBool(value(column)); }

 private:
  int position_of(const char* column) const {
    const int position = SPI_fnumber(columns, column);
    Assert(position > 0);
    return position;
  }
  Datum value(const char* column) const {
    bool is_null = false;
    const Datum datum = SPI_getbinval(tuple, columns, position_of(column), &is_null);
    return is_null ? 0 : datum;
  }
};

// A list of CatalogRow. The query sees the catalogs as they are now, since the snapshot of a
// REPEATABLE READ transaction would miss objects that others have made since.
inline List* catalog_rows(const char* query, std::initializer_list<Argument> arguments) {
  PushActiveSnapshot(GetLatestSnapshot());
  const uint64 count = execute_in_snapshot(query, arguments);
  PopActiveSnapshot();
  List* rows = NIL;
  for (uint64 i = 0; i < count; ++i) {
    rows =
        lappend(rows, create<CatalogRow>(CatalogRow{SPI_tuptable->vals[i], SPI_tuptable->tupdesc}));
  }
  return rows;
}

}  // namespace hll::pg
