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
  // Each row, deformed. What the visitor allocates in the current context is freed.
  template <typename Visitor>
  void for_each(Visitor visit) {
    TupleTableSlot* row = MakeSingleTupleTableSlot(columns_, &TTSOpsMinimalTuple);
    tuplestore_select_read_pointer(rows_, 0);
    tuplestore_rescan(rows_);
    MemoryContext garbage = HLL_NEW_CONTEXT("hll row");
    while (tuplestore_gettupleslot(rows_, true, false, row)) {
      CHECK_FOR_INTERRUPTS();
      slot_getallattrs(row);
      in_context(garbage, [&] { visit(*row); });
      reset_if_large(garbage);
    }
    MemoryContextDelete(garbage);
    ExecDropSingleTupleTableSlot(row);
  }
  void clear();
  void close();

 private:
  TupleDesc columns_;
  Tuplestorestate* rows_;
  EphemeralNamedRelation relation_;
};

}  // namespace hll::pg
