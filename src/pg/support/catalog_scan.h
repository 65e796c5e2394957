// Reading catalog rows that have no cache, or as an older snapshot sees them.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/stratnum.h"
#include "access/table.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
}

namespace hll::pg {

template <typename Form>
const Form& form_of(HeapTuple tuple) {
  return *reinterpret_cast<const Form*>(GETSTRUCT(tuple));
}

// One catalog, searched through an index whose first columns are OIDs.
class CatalogIndex {
 public:
  // Without a snapshot it sees the catalog as it is now.
  CatalogIndex(Oid catalog, Oid index, Snapshot snapshot = nullptr)
      : catalog_(table_open(catalog, AccessShareLock)),
        index_(index_open(index, AccessShareLock)),
        snapshot_(snapshot) {}

  template <typename Visitor>
  void for_each(std::initializer_list<Oid> values, Visitor visit) const {
    ScanKeyData keys[2];
    Assert(values.size() <= 2);
    int count = 0;
    for (const Oid value : values) {
      ScanKeyInit(&keys[count], index_->rd_index->indkey.values[count], BTEqualStrategyNumber,
                  F_OIDEQ, ObjectIdGetDatum(value));
      ++count;
    }
    SysScanDesc scan = systable_beginscan_ordered(catalog_, index_, snapshot_, count, keys);
    while (HeapTuple tuple = systable_getnext_ordered(scan, ForwardScanDirection)) visit(tuple);
    systable_endscan_ordered(scan);
  }

  // A column of type text or pg_node_tree, or null.
  char* text_in(HeapTuple tuple, int column) const {
    bool is_null = false;
    const Datum value = heap_getattr(tuple, column, RelationGetDescr(catalog_), &is_null);
    return is_null ? nullptr : TextDatumGetCString(value);
  }

  void close() {
    index_close(index_, AccessShareLock);
    table_close(catalog_, AccessShareLock);
  }

 private:
  Relation catalog_;
  Relation index_;
  Snapshot snapshot_;
};

// A single search of the current catalog.
template <typename Visitor>
void for_each_catalog_row(Oid catalog, Oid index, std::initializer_list<Oid> values,
                          Visitor visit) {
  CatalogIndex search(catalog, index);
  search.for_each(values, visit);
  search.close();
}

inline bool has_catalog_row(Oid catalog, Oid index, std::initializer_list<Oid> values) {
  bool found = false;
  for_each_catalog_row(catalog, index, values, [&](HeapTuple /*row*/) { found = true; });
  return found;
}

}  // namespace hll::pg
