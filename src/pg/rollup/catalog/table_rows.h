// Reading and appending to a roll-up's small tables, below SQL and so without its cost or checks of
// rights. Rollup::open() has made sure that they are plain tables.
#pragma once

#include <algorithm>

#include "pg/support/pg.h"

extern "C" {
#include "access/table.h"
#include "access/tableam.h"
#include "executor/tuptable.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {

// Each row that the active snapshot sees, deformed.
template <typename Visitor>
void for_each_table_row(Oid id, Visitor visit) {
  Relation table = table_open(id, AccessShareLock);
  TupleTableSlot* row = table_slot_create(table, nullptr);
  TableScanDesc scan = table_beginscan(table, GetActiveSnapshot(), 0, nullptr);
  while (table_scan_getnextslot(scan, ForwardScanDirection, row)) {
    CHECK_FOR_INTERRUPTS();
    slot_getallattrs(row);
    visit(*row);
  }
  table_endscan(scan);
  ExecDropSingleTupleTableSlot(row);
  table_close(table, NoLock);
}

class TableAppender {
 public:
  // This transaction's later commands see the rows as written by `command`.
  TableAppender(Oid id, CommandId command)
      : table_(table_open(id, RowExclusiveLock)),
        row_(MakeSingleTupleTableSlot(RelationGetDescr(table_), &TTSOpsVirtual)),
        command_(command) {}

  Relation table() const { return table_; }

  void add(const Datum* values, const bool* nulls) {
    const int width = row_->tts_tupleDescriptor->natts;
    ExecClearTuple(row_);
    std::copy_n(values, width, row_->tts_values);
    std::copy_n(nulls, width, row_->tts_isnull);
    table_tuple_insert(table_, ExecStoreVirtualTuple(row_), command_, 0, nullptr);
  }

  void close() {
    ExecDropSingleTupleTableSlot(row_);
    table_close(table_, NoLock);
  }

 private:
  Relation table_;
  TupleTableSlot* row_;
  CommandId command_;
};

}  // namespace hll::pg
