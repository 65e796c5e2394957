// ATTACH PARTITION fires no trigger, but it does clone the row trigger, which an object access hook
// can see. For that the library must be loaded. So a partitioned source has an index that is always
// empty, whose predicate calls hll_rollup_guard(): ATTACH evaluates it before it clones anything.
#include <algorithm>

#include "pg/rollup/corrections.h"
#include "pg/rollup/partition_guard.h"
#include "pg/support/catalog.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/genam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {

extern "C" PGDLLEXPORT Datum hll_rollup_row(FunctionCallInfo fcinfo);

namespace {

object_access_hook_type next_object_access_hook = nullptr;

// A copy of the first row whose first column is `key`, also if the current command made it.
HeapTuple catalog_row(Oid catalog, Oid index, Oid key) {
  Relation relation = table_open(catalog, AccessShareLock);
  ScanKeyData condition;
  ScanKeyInit(&condition, 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(key));
  SysScanDesc scan = systable_beginscan(relation, index, true, SnapshotSelf, 1, &condition);
  HeapTuple row = heap_copytuple(systable_getnext(scan));
  systable_endscan(scan);
  table_close(relation, AccessShareLock);
  return row;
}

HeapTuple trigger_row(Oid trigger) {
  return catalog_row(TriggerRelationId, TriggerOidIndexId, trigger);
}
Form_pg_trigger form_of(HeapTuple trigger) {
  return reinterpret_cast<Form_pg_trigger>(GETSTRUCT(trigger));
}

// Orders catalog rows by when this transaction wrote them; -1 if it did not.
int64 moment_of(HeapTuple row) {
  return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetRawXmin(row->t_data))
             ? int64{HeapTupleHeaderGetCmin(row->t_data)}
             : -1;
}

// A trigger is also cloned when it is created, as in a restore. Then the partitions are the older.
bool is_being_attached(HeapTuple clone) {
  int64 attached = -1;
  HeapTuple trigger = clone;
  for (; OidIsValid(form_of(trigger)->tgparentid);
       trigger = trigger_row(form_of(trigger)->tgparentid)) {
    attached =
        std::max(attached, moment_of(catalog_row(InheritsRelationId, InheritsRelidSeqnoIndexId,
                                                 form_of(trigger)->tgrelid)));
  }
  return attached >= 0 && attached > moment_of(trigger);
}

bool has_rows(Oid table) {
  Relation relation = table_open(table, AccessShareLock);
  Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
  TupleTableSlot* slot = table_slot_create(relation, nullptr);
  TableScanDesc scan = table_beginscan(relation, snapshot, 0, nullptr);
  const bool found = table_scan_getnextslot(scan, ForwardScanDirection, slot);
  table_endscan(scan);
  ExecDropSingleTupleTableSlot(slot);
  UnregisterSnapshot(snapshot);
  table_close(relation, NoLock);
  return found;
}

void check_new_trigger(ObjectAccessType access, Oid catalog, Oid object, int part, void* details) {
  if (next_object_access_hook != nullptr) {
    next_object_access_hook(access, catalog, object, part, details);
  }
  if (access != OAT_POST_CREATE || catalog != TriggerRelationId) return;
  HeapTuple row = trigger_row(object);
  const FormData_pg_trigger* trigger = row == nullptr ? nullptr : form_of(row);
  if (trigger == nullptr || !OidIsValid(trigger->tgparentid) ||
      trigger->tgenabled == TRIGGER_DISABLED || own_code(trigger->tgfoid) != hll_rollup_row ||
      get_rel_relkind(trigger->tgrelid) != RELKIND_RELATION || !is_being_attached(row) ||
      !has_rows(trigger->tgrelid)) {
    return;
  }
  Relation triggers = table_open(TriggerRelationId, AccessShareLock);
  bool is_null = false;
  const Datum condition =
      heap_getattr(row, Anum_pg_trigger_tgqual, RelationGetDescr(triggers), &is_null);
  table_close(triggers, AccessShareLock);
  if (is_null) return;
  const TriggerLink link = TriggerLink::in(TextDatumGetCString(condition));
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("cannot attach \"%s\", whose rows roll-up %s has not seen arrive",
                 get_rel_name(trigger->tgrelid), sql_name(link.view)),
          errdetail("It cannot tell whether it has counted them before."),
          errhint_correction(link, NameStr(trigger->tgname)));
}

}  // namespace

void init_partition_guard() {
  next_object_access_hook = object_access_hook;
  object_access_hook = check_new_trigger;
}

HLL_FUNCTION(hll_rollup_guard) {
  fcinfo->isnull = false;
  PG_RETURN_BOOL(false);
}

}  // namespace hll::pg
