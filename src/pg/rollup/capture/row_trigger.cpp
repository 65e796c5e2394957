// How a roll-up sees each row of its source. It has an AFTER ROW trigger for each of INSERT, UPDATE
// and DELETE, and the work is done by their WHEN clauses. A clause that is false queues nothing, so
// a statement's memory does not grow with its rows. It is true once for each statement, and the
// trigger's own function then writes what has been captured.
#include <utility>

#include "core/hash/value_hash.h"

#include "pg/rollup/capture/capture.h"
#include "pg/rollup/capture/deletions.h"
#include "pg/rollup/capture/erasure.h"
#include "pg/rollup/capture/open_captures.h"
#include "pg/rollup/catalog/row_security.h"
#include "pg/rollup/catalog/state.h"
#include "pg/rollup/source/leaves.h"
#include "pg/support/catalog.h"
#include "pg/support/datum.h"
#include "pg/support/nodes.h"

extern "C" {
#include "access/tableam.h"
#include "access/xact.h"
#include "commands/trigger.h"
#include "utils/datum.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {
namespace {

// The arguments of hll_rollup_capture. A row is given as its tableoid and ctid.
enum CaptureArgument : uint8_t { kDescription, kView, kOldRow, kNewRow = kOldRow + 2 };

// Only in a trigger's WHEN clause does a system column come from INNER_VAR (OLD) or OUTER_VAR
// (NEW). So no query can pass off a row as changed.
void require_when_clause(FunctionCallInfo fcinfo) {
  Node* call = fcinfo->flinfo->fn_expr;
  const List* arguments =
      call != nullptr && IsA(call, FuncExpr) ? castNode(FuncExpr, call)->args : NIL;
  const auto is_column = [&](int position, int table, AttrNumber number) {
    Node* argument = static_cast<Node*>(list_nth(arguments, position));
    return IsA(argument, Var) && static_cast<int>(castNode(Var, argument)->varno) == table &&
           castNode(Var, argument)->varattno == number;
  };
  const auto is_row = [&](int position, int table) {
    if (IsA(list_nth(arguments, position), Const)) return PG_ARGISNULL(position);
    return is_column(position, table, TableOidAttributeNumber) &&
           is_column(position + 1, table, SelfItemPointerAttributeNumber);
  };
  if (arguments == NIL || !OidIsValid(regclass_in(static_cast<Node*>(linitial(arguments)))) ||
      !is_row(kOldRow, INNER_VAR) || !is_row(kNewRow, OUTER_VAR) ||
      (PG_ARGISNULL(kOldRow) && PG_ARGISNULL(kNewRow))) {
    ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
            errmsg("hll_rollup_capture must be called by a trigger that hll_create_rollup made"));
  }
}

// The rows of one leaf, for one statement.
class LeafWriter {
 public:
  LeafWriter(const Rollup& rollup, Relation leaf, int64 stamp)
      : rollup_(rollup),
        leaf_(leaf),
        stamp_(stamp),
        columns_(column_map(rollup.source, leaf)),
        // A copy, since nothing would release the table's own.
        slot_(MakeSingleTupleTableSlot(CreateTupleDescCopyConstr(RelationGetDescr(leaf)),
                                       table_slot_callbacks(leaf))) {
    foreach_ptr (Var, var, rollup.definition->source_columns) {
      counted_ = lappend_int(counted_, columns_->attnums[var->varattno - 1]);
      if (equal(var, rollup.definition->time)) time_index_ = list_length(counted_) - 1;
    }
    for (Values* each : {&old_, &new_}) {
      *each = {allocate_zeroed<Datum>(list_length(counted_) + Capture::kExtraColumns),
               allocate_zeroed<bool>(list_length(counted_) + Capture::kExtraColumns)};
    }
    if (rollup.options().follows_deletes()) young_after_ = time_ago(rollup.options().follow);
    if (!rollup.options().keeps_history) return;
    is_by_day_ = rollup.has_periods_over_a_day();
    if (has_file_of_this_transaction(leaf)) inserted_kind_ = RowKind::kRefilled;
  }

  // These return whether the statement's end must flush.
  bool insert(Datum row) {
    Change change = change_of(inserted_kind_, HeapTupleHeaderGetCmin(fetch(row, &new_)), new_);
    if (Deletions* deletions = Deletions::find(rollup_)) {
      if (std::exchange(deletions->moving_command, InvalidCommandId) == change.command) {
        change.tag.kind = RowKind::kUpdated;
      } else {
        change.tag.stretch = deletions->stretch_with(time_in(new_));
        change.tag.may_replace_deleted_row = deletions->has_one_at_or_after(time_in(new_));
        if (change.tag.may_replace_deleted_row) change.hash = row_hash();
      }
    }
    return finish(capture(change));
  }

  bool remove(Datum row) {
    HeapTupleHeader header = fetch(row, &old_);
    Change change = change_of(kind_of_removal(header), HeapTupleHeaderGetCmax(header), old_);
    if (change.tag.kind == RowKind::kOutdated) {
      Deletions::of(rollup_).moving_command = change.command;
    } else if (rollup_.options().keeps_history) {
      Deletions::of(rollup_).add(time_in(old_));
    }
    if (is_retirement(change.tag.kind)) change.hash = row_hash();
    return finish(capture(change));
  }

  bool update(Datum old_row, Datum new_row) {
    fetch(old_row, &old_);
    // The slot is about to let go of the old row's page.
    for (int i = 0; i < list_length(counted_); ++i) {
      if (!old_.nulls[i]) {
        old_.values[i] = datumCopy(old_.values[i], form(i)->attbyval, form(i)->attlen);
      }
    }
    const CommandId command = HeapTupleHeaderGetCmin(fetch(new_row, &new_));
    if (is_unchanged()) return finish(false);
    const bool opened = capture(change_of(RowKind::kOutdated, command, old_));
    return finish(capture(change_of(RowKind::kUpdated, command, new_)) || opened);
  }

  Oid leaf() const { return RelationGetRelid(leaf_); }

 private:
  struct Values {
    Datum* values;
    bool* nulls;
  };

  const FormData_pg_attribute* form(int counted) const {
    return TupleDescAttr(slot_->tts_tupleDescriptor, list_nth_int(counted_, counted) - 1);
  }

  HeapTupleHeader fetch(Datum row, Values* into) {
    auto* place = reinterpret_cast<ItemPointer>(DatumGetPointer(row));
    if (!table_tuple_fetch_row_version(leaf_, place, SnapshotAny, slot_)) {
      elog(ERROR, "could not fetch a changed row of \"%s\"", RelationGetRelationName(leaf_));
    }
    for (int i = 0; i < list_length(counted_); ++i) {
      into->values[i] = slot_getattr(slot_, list_nth_int(counted_, i), &into->nulls[i]);
    }
    return ExecFetchSlotHeapTuple(slot_, false, nullptr)->t_data;
  }

  bool finish(bool result) {
    ExecClearTuple(slot_);
    return result;
  }

  bool is_unchanged() const {
    for (int i = 0; i < list_length(counted_); ++i) {
      if (old_.nulls[i] != new_.nulls[i] ||
          (!old_.nulls[i] &&
           !datumIsEqual(old_.values[i], new_.values[i], form(i)->attbyval, form(i)->attlen))) {
        return false;
      }
    }
    return true;
  }

  Time time_in(const Values& row) const {
    if (time_index_ < 0) return kNullTime;
    return time_of({row.values[time_index_], row.nulls[time_index_]}, time_type_);
  }

  RowKind kind_of_removal(HeapTupleHeader header) const {
    if (HeapTupleHeaderIndicatesMovedPartitions(header)) return RowKind::kOutdated;
    if (!rollup_.options().keeps_history || follows_all_deletes() || time_in(old_) > young_after_) {
      return RowKind::kCorrected;
    }
    return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(header)) ? RowKind::kWithdrawn
                                                                               : RowKind::kRetired;
  }

  Change change_of(RowKind kind, CommandId command, const Values& row) const {
    const int64 day = is_by_day_ ? stretch_of(time_in(row), kOneDay) : 0;
    return {{stamp_, day, leaf(), kind, false}, command, row.values, row.nulls, {}};
  }

  // Of the whole row, in the source's order of columns: a new event can equal an old one in all
  // that is counted. Of a long value that is not counted, the length is enough.
  std::optional<int32> row_hash() const {
    if (!rollup_.needs_checksums()) return {};
    constexpr size_t kLongValue = 256;
    slot_getallattrs(slot_);
    uint64 hash = 0;
    for (int i = 0; i < columns_->maplen; ++i) {
      const int number = columns_->attnums[i];
      if (number == 0) continue;
      const FormData_pg_attribute* column = TupleDescAttr(slot_->tts_tupleDescriptor, number - 1);
      const Storage storage = Storage::of(column);
      const Datum value = slot_->tts_values[number - 1];
      uint64 part = 0;
      if (slot_->tts_isnull[number - 1]) {
        part = hash_null();
      } else if (storage.by_value) {
        part = widened(value, storage.length);
      } else if (storage.length == -1 && toast_raw_datum_size(value) > kLongValue &&
                 !list_member_int(counted_, number)) {
        part = toast_raw_datum_size(value);
      } else {
        const Bytes bytes = storage.length == -1
                                ? bytes_of(value)
                                : bytes_of_chars(DatumGetPointer(value), storage.size_of(value));
        part = hash_bytes(ValueClass::kBytes, bytes.data, bytes.size);
      }
      hash = hash_pair(ValueClass::kRow, hash, part);
    }
    return static_cast<int32>(hash);
  }

  bool capture(const Change& row) {
    // The capture can outlive the TOAST table: replication may truncate it before the commit.
    for (int i = 0; i < list_length(counted_); ++i) {
      if (row.nulls[i] || form(i)->attlen != -1 ||
          !VARATT_IS_EXTERNAL(DatumGetPointer(row.values[i]))) {
        continue;
      }
      row.values[i] = PointerGetDatum(
          detoast_external_attr(reinterpret_cast<varlena*>(DatumGetPointer(row.values[i]))));
    }
    return capture_change(rollup_, row);
  }

  const Rollup& rollup_;
  Relation leaf_;
  int64 stamp_;
  const AttrMap* columns_;
  TupleTableSlot* slot_;
  List* counted_ = NIL;  // The leaf's numbers of the columns that the query reads.
  int time_index_ = -1;
  Oid time_type_ = rollup_.definition->time_type();
  Time young_after_ = kInfiniteFuture;
  bool is_by_day_ = false;
  RowKind inserted_kind_ = RowKind::kLive;
  Values old_{};
  Values new_{};
};

// Null if the table's rows are not captured. Reads then find them in the table.
LeafWriter* writer_for(Oid description, Oid table) {
  const Rollup& rollup = Rollup::open(description);
  if (get_rel_relkind(table) != RELKIND_RELATION) return nullptr;
  // The publisher has captured these changes, and sends its pending rows with them.
  if (SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA && rollup.is_subscribed()) {
    return nullptr;
  }
  if (rollup.why_detached() != nullptr) {
    if (table == rollup.source || is_below(table, rollup.source)) {
      note_missed_writes(rollup, has_row_security(rollup.source));
    }
    return nullptr;
  }
  // The statement keeps it open.
  Relation leaf = RelationIdGetRelation(table);
  RelationClose(leaf);
  const int64 stamp = stamp_of_leaf(rollup, leaf);
  // A child that has left the source keeps its triggers.
  return stamp == 0 ? nullptr : create<LeafWriter>(rollup, leaf, stamp);
}

struct CallSite {
  Oid table;
  LeafWriter* writer;
};

}  // namespace

HLL_FUNCTION(hll_rollup_capture) {
  auto* site = static_cast<CallSite*>(fcinfo->flinfo->fn_extra);
  if (unlikely(site == nullptr)) require_when_clause(fcinfo);
  const bool has_old = !PG_ARGISNULL(kOldRow);
  const bool has_new = !PG_ARGISNULL(kNewRow);
  const Oid table = PG_GETARG_OID(has_old ? kOldRow : kNewRow);
  // For the sake of foreign keys, a move between partitions can show once more as an UPDATE.
  if (has_old && has_new && table != PG_GETARG_OID(kNewRow)) PG_RETURN_BOOL(false);
  if (unlikely(site == nullptr || site->table != table)) {
    in_context(fcinfo->flinfo->fn_mcxt, [&] {
      site = create<CallSite>(CallSite{table, writer_for(PG_GETARG_OID(kDescription), table)});
    });
    fcinfo->flinfo->fn_extra = site;
  }
  if (site->writer == nullptr) PG_RETURN_BOOL(false);
  const Datum old_row = PG_GETARG_DATUM(kOldRow + 1);
  const Datum new_row = PG_GETARG_DATUM(kNewRow + 1);
  if (!has_old) PG_RETURN_BOOL(site->writer->insert(new_row));
  PG_RETURN_BOOL(has_new ? site->writer->update(old_row, new_row) : site->writer->remove(old_row));
}

HLL_FUNCTION(hll_rollup_flush) {
  flush_captures();
  fcinfo->isnull = false;
  PG_RETURN_POINTER(nullptr);
}

}  // namespace hll::pg
