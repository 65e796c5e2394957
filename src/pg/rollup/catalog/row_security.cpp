#include "pg/rollup/catalog/row_security.h"
#include "pg/rollup/catalog/state.h"
#include "pg/support/catalog_scan.h"

extern "C" {
#include "catalog/pg_class.h"
#include "utils/acl.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
}

namespace hll::pg {

bool has_row_security(Oid table) {
  HeapTuple entry = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
  if (entry == nullptr) return false;
  const bool is_enabled = form_of<FormData_pg_class>(entry).relrowsecurity;
  ReleaseSysCache(entry);
  return is_enabled;
}

bool is_subject_to_policies(const Rollup& rollup, Oid role) {
  // Without the query, what seems to be the source may be a child that it has left behind.
  if (rollup.definition != nullptr || has_row_security(rollup.source)) {
    return check_enable_rls(rollup.source, role, false) == RLS_ENABLED;
  }
  return !has_privs_of_role(OidIsValid(role) ? role : GetUserId(), rollup.description.owner) &&
         (!ActiveSnapshotSet() || rollup.fault != nullptr || was_protected(rollup));
}

}  // namespace hll::pg
