// Reading and appending to a roll-up's small tables, below SQL and so without its cost or checks of
// rights. Rollup::open() has made sure that they are plain tables.
#pragma once

#include <algorithm>

#include "pg/support/catalog.h"
#include "pg/support/pg.h"

extern "C" {
#include "access/table.h"
#include "access/tableam.h"
#include "executor/tuptable.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {

// Whether a SERIALIZABLE transaction can come to fail for what it reads.
enum class Conflicts : uint8_t { kTracked, kIgnored };

// Each row that the active snapshot sees. The visitor deforms as much of it as it needs.
template <typename Visitor>
void scan_table(Oid id, Visitor visit, Conflicts conflicts = Conflicts::kTracked) {
  Relation table = table_open(id, AccessShareLock);
  TupleTableSlot* row = table_slot_create(table, nullptr);
  Snapshot snapshot = GetActiveSnapshot();
  // PostgreSQL tracks only scans that have an MVCC snapshot.
  const bool scans_all = conflicts == Conflicts::kIgnored;
  TableScanDesc scan = table_beginscan(table, scans_all ? SnapshotAny : snapshot, 0, nullptr);
  while (table_scan_getnextslot(scan, ForwardScanDirection, row)) {
    CHECK_FOR_INTERRUPTS();
    if (scans_all && !table_tuple_satisfies_snapshot(table, row, snapshot)) continue;
    visit(row);
  }
  table_endscan(scan);
  ExecDropSingleTupleTableSlot(row);
  table_close(table, NoLock);
}

// The same rows, deformed.
template <typename Visitor>
void for_each_table_row(Oid id, Visitor visit, Conflicts conflicts = Conflicts::kTracked) {
  const auto visit_deformed = [&](TupleTableSlot* row) {
    slot_getallattrs(row);
    visit(*row);
  };
  scan_table(id, visit_deformed, conflicts);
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
    const int width = width_without_dropped_end(row_->tts_tupleDescriptor);
    ExecClearTuple(row_);
    std::fill_n(row_->tts_isnull, row_->tts_tupleDescriptor->natts, true);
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
