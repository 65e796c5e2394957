// Rows in memory or a temporary file, which SQL can read under a name while SPI is connected.
#pragma once

#include "pg/rollup/catalog/rollup.h"

extern "C" {
#include "utils/tuplestore.h"
}

namespace hll::pg {

class RowSet {
 public:
  RowSet(const char* name, TupleDesc columns);
  // With the stored table's columns.
  RowSet(const char* name, const Rollup& rollup);

  void add(Datum* values, bool* nulls);
  void add(const GroupRow& row) { add(row.values, row.nulls); }
  bool is_empty() const { return relation_->md.enrtuples == 0; }
  const char* name() const { return relation_->md.name; }
  void clear();
  void close();

 private:
  TupleDesc columns_;
  Tuplestorestate* rows_;
  EphemeralNamedRelation relation_;
};

}  // namespace hll::pg
