#include "core/value_hash.h"

#include "pg/planner/sketch_cache.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/indexing.h"
#include "catalog/pg_am.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_inherits.h"
#include "commands/event_trigger.h"
#include "storage/lock.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/pg_lsn.h"
#include "utils/syscache.h"
}

namespace hll::pg {
namespace {

constexpr const char* kName = "hll_sketch_cache";

// The table's columns, none of which is ever NULL.
enum Field : uint8_t {
  kTable,
  kColumn,
  kIdentity,
  kPages,
  kCounters,
  kLsn,
  kRows,
  kSketch,
  kFields
};

template <typename Form>
const Form* catalog_row(HeapTuple copy) {
  return copy == nullptr ? nullptr : reinterpret_cast<const Form*>(GETSTRUCT(copy));
}

const FormData_pg_class* class_of(Oid table) {
  return catalog_row<FormData_pg_class>(SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table)));
}

// Enums hash by label, so renaming one changes a column's hashes without touching its rows.
uint64_t enum_labels(Oid type) {
  CatCList* labels = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(getBaseType(type)));
  uint64_t sum = 0;
  for (int i = 0; i < labels->n_members; ++i) {
    const auto* label = catalog_row<FormData_pg_enum>(&labels->members[i]->tuple);
    sum += label->oid * hash_bytes(ValueClass::kText, &label->enumlabel, NAMEDATALEN);
  }
  ReleaseCatCacheList(labels);
  return sum;
}

// All in the catalogs that must stay the same for an entry to hold. Empty if the column is gone.
const char* identity_of(Oid table, AttrNumber number) {
  const FormData_pg_class* storage = class_of(table);
  const auto* column = catalog_row<FormData_pg_attribute>(
      SearchSysCacheCopy2(ATTNUM, ObjectIdGetDatum(table), Int16GetDatum(number)));
  if (storage == nullptr || column == nullptr || column->attisdropped ||
      !SketchCache::keeps(table)) {
    return "";
  }
  return psprintf(UINT64_FORMAT " %u %u %d %u " UINT64_FORMAT, GetSystemIdentifier(),
                  storage->relfilenode, column->atttypid, column->atttypmod, column->attcollation,
                  enum_labels(column->atttypid));
}

bool is_stale(const Datum* fields) {
  return strcmp(TextDatumGetCString(fields[kIdentity]),
                identity_of(DatumGetObjectId(fields[kTable]), DatumGetInt16(fields[kColumn]))) != 0;
}

}  // namespace

SketchCache::SketchCache(Oid extension_schema) {
  const Oid table = get_relname_relid(kName, extension_schema);
  if (!OidIsValid(table)) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE), errmsg("table \"%s\" is missing", kName),
            errhint("If it was renamed or moved, put it back in the extension's schema."));
  }
  cache_ = table_open(table, RowExclusiveLock);
  if (RelationGetNumberOfAttributes(cache_) != kFields) elog(ERROR, "%s was altered", kName);
}

void SketchCache::close() { table_close(cache_, NoLock); }

bool SketchCache::keeps(Oid table) {
  const FormData_pg_class* form = class_of(table);
  // Temporary tables vanish without a DROP.
  return form != nullptr && form->relkind == RELKIND_RELATION && form->relam == HEAP_TABLE_AM_OID &&
         form->relpersistence != RELPERSISTENCE_TEMP &&
         (form->relispartition || form->relhassubclass || has_superclass(table));
}

// Zero for `table` or `column` matches any.
template <typename Visitor>
void SketchCache::visit(Oid table, AttrNumber column, Visitor visitor) {
  ScanKeyData keys[2];
  ScanKeyInit(&keys[0], kTable + 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(table));
  ScanKeyInit(&keys[1], kColumn + 1, BTEqualStrategyNumber, F_INT2EQ, Int16GetDatum(column));
  const int key_count = int{table != InvalidOid} + int{column != InvalidAttrNumber};
  const Oid index = get_relname_relid("hll_sketch_cache_pkey", RelationGetNamespace(cache_));
  SysScanDesc scan = systable_beginscan(cache_, index, true, nullptr, key_count, keys);
  while (HeapTuple tuple = systable_getnext(scan)) {
    CHECK_FOR_INTERRUPTS();
    Datum fields[kFields];
    bool nulls[kFields];
    heap_deform_tuple(tuple, RelationGetDescr(cache_), fields, nulls);
    visitor(tuple, fields);
  }
  systable_endscan(scan);
}

// Whoever holds this may write a table's entries. It is only a cache, so no one waits for it.
bool SketchCache::try_lock(Oid table) {
  LOCKTAG tag;
  SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationGetRelid(cache_), table, 0);
  return LockAcquire(&tag, ExclusiveLock, false, true) != LOCKACQUIRE_NOT_AVAIL;
}

bool SketchCache::remove(Oid table, AttrNumber column) {
  if (!try_lock(table)) return false;
  visit(table, column, [&](HeapTuple tuple, const Datum* /*fields*/) {
    CatalogTupleDelete(cache_, &tuple->t_self);
  });
  CommandCounterIncrement();
  return true;
}

bool SketchCache::find(Oid table, AttrNumber column, Entry* entry) {
  bool found = false;
  visit(table, column, [&](HeapTuple /*tuple*/, const Datum* fields) {
    found = !is_stale(fields);
    *entry = {{static_cast<BlockNumber>(DatumGetInt64(fields[kPages])),
               TextDatumGetCString(fields[kCounters]), DatumGetLSN(fields[kLsn])},
              DatumGetInt64(fields[kRows]),
              PointerGetDatum(PG_DETOAST_DATUM_COPY(fields[kSketch]))};
  });
  return found;
}

void SketchCache::store(Oid table, AttrNumber column, const Entry& entry) {
  if (!remove(table, column)) return;
  Datum fields[kFields] = {ObjectIdGetDatum(table),
                           Int16GetDatum(column),
                           CStringGetTextDatum(identity_of(table, column)),
                           Int64GetDatum(entry.mark.pages),
                           CStringGetTextDatum(entry.mark.counters),
                           LSNGetDatum(entry.mark.lsn),
                           Int64GetDatum(entry.rows),
                           entry.sketch};
  bool nulls[kFields] = {};
  CatalogTupleInsert(cache_, heap_form_tuple(RelationGetDescr(cache_), fields, nulls));
  CommandCounterIncrement();
}

void SketchCache::forget(Oid table) { remove(table, InvalidAttrNumber); }

void SketchCache::remove_stale(Oid table) {
  visit(table, InvalidAttrNumber, [&](HeapTuple /*tuple*/, const Datum* fields) {
    if (is_stale(fields)) remove(DatumGetObjectId(fields[kTable]), DatumGetInt16(fields[kColumn]));
  });
}

// The sql_drop event trigger: a dropped table's or column's sketches go with it.
HLL_FUNCTION(hll_forget_dropped) {
  if (!CALLED_AS_EVENT_TRIGGER(fcinfo)) elog(ERROR, "not called as an event trigger");
  // Every DROP in the database comes here, and must not fail for the sake of a cache.
  if (!OidIsValid(get_relname_relid(kName, extension_schema(fcinfo)))) PG_RETURN_VOID();
  SPI_connect();
  execute("SELECT classid, objid FROM pg_catalog.pg_event_trigger_dropped_objects()");
  SketchCache cache(extension_schema(fcinfo));
  for (uint64 i = 0; i < SPI_processed; ++i) {
    const auto field = [&](int number) {
      bool is_null = false;
      return DatumGetObjectId(
          SPI_getbinval(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, number, &is_null));
    };
    if (field(1) == RelationRelationId) cache.remove_stale(field(2));
  }
  cache.close();
  SPI_finish();
  PG_RETURN_VOID();
}

}  // namespace hll::pg
