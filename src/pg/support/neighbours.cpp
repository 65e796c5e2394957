#include "pg/support/neighbours.h"
#include "pg/support/catalog.h"
#include "pg/support/catalog_scan.h"
#include "pg/support/roles.h"
#include "pg/support/spi.h"

extern "C" {
#include "catalog/indexing.h"
#include "catalog/pg_namespace.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// Citus lists its tables in the first column of this catalog.
Oid citus_catalog() { return get_relname_relid("pg_dist_partition", PG_CATALOG_NAMESPACE); }

}  // namespace

bool has_citus() { return OidIsValid(citus_catalog()); }

bool is_distributed(Oid table) {
  const Oid index =
      get_relname_relid("pg_dist_partition_logical_relid_index", PG_CATALOG_NAMESPACE);
  return OidIsValid(index) && has_catalog_row(citus_catalog(), index, {table});
}

bool is_columnar(Oid table) {
  const Oid method = get_table_am_oid("columnar", true);
  bool uses_it = false;
  if (OidIsValid(method)) {
    for_each_catalog_row(RelationRelationId, ClassOidIndexId, {table}, [&](HeapTuple row) {
      uses_it = form_of<FormData_pg_class>(row).relam == method;
    });
  }
  return uses_it;
}

bool is_remote(Oid table) {
  return get_rel_relkind(table) == RELKIND_FOREIGN_TABLE || is_distributed(table);
}

bool has_timescaledb() { return OidIsValid(get_extension_oid("timescaledb", true)); }

List* compressed_chunk_ids() {
  List* ids = NIL;
  if (!has_timescaledb()) return ids;
  for_each_row(
      "SELECT id FROM _timescaledb_catalog.chunk WHERE status & 1 = 1 ORDER BY id", {},
      [&](const TupleTableSlot& row) { ids = lappend_int(ids, DatumGetInt32(row.tts_values[0])); });
  return ids;
}

void read_compressed_chunks() {
  for (const char* name :
       {"timescaledb.enable_columnarscan", "timescaledb.enable_transparent_decompression"}) {
    if (GetConfigOption(name, true, false) != nullptr) set_for_now(name, "on");
  }
}

bool is_time_bucket(Oid function) { return is_function_of("timescaledb", function, "time_bucket"); }

}  // namespace hll::pg
