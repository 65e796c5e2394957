#include "pg/rollup/catalog/rewritten_groups.h"
#include "pg/support/catalog.h"
#include "pg/support/catalog_scan.h"

extern "C" {
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_class.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {

bool has_newer_groups(const Rollup& rollup) {
  const Oid stored = rollup.description.stored;
  bool is_newer = false;
  CatalogIndex tables(RelationRelationId, ClassOidIndexId, GetActiveSnapshot());
  tables.for_each({stored}, [&](HeapTuple entry) {
    is_newer |= form_of<FormData_pg_class>(entry).relfilenode != current_file_of(stored);
  });
  tables.close();
  return is_newer;
}

void require_groups_in_snapshot(const Rollup& rollup) {
  if (!IsolationUsesXactSnapshot() || !has_newer_groups(rollup)) return;
  ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
          errmsg("the groups of roll-up \"%s\" were rewritten after this transaction's snapshot",
                 rollup.name),
          errhint("The transaction might succeed if retried."));
}

}  // namespace hll::pg
