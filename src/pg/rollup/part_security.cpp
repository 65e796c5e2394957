#include "pg/rollup/part_security.h"
#include "pg/rollup/auto_refresh.h"
#include "pg/rollup/policies.h"
#include "pg/support/catalog.h"
#include "pg/support/catalog_scan.h"

extern "C" {
#include "catalog/indexing.h"
#include "catalog/pg_policy.h"
#include "commands/policy.h"
#include "executor/executor.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

ExecutorCheckPerms_hook_type next_rights_hook = nullptr;

bool has_policies(Oid table) {
  bool found = false;
  for_each_catalog_row(PolicyRelationId, PolicyPolrelidPolnameIndexId, {table},
                       [&](HeapTuple /*policy*/) { found = true; });
  return found;
}

// This runs for every table of every statement, so it looks only at what the cache has.
bool has_guard(Oid id) {
  Relation table = RelationIdGetRelation(id);
  if (table == nullptr) return false;
  const TriggerDesc* triggers = table->trigdesc;
  bool found = false;
  if (triggers != nullptr && triggers->trig_truncate_after_statement) {
    for (int i = 0; i < triggers->numtriggers; ++i) {
      found = found || is_guard_function(triggers->triggers[i].tgfoid);
    }
  }
  RelationClose(table);
  return found;
}

// `role` is that of the view through which the table is read, or InvalidOid.
bool may_read(Oid table, Oid role, bool raises_error) {
  if (!has_guard(table)) return true;
  const Oid owner = owner_of(table);
  if (role == owner || Owner::is_running(owner)) return true;
  const Rollup* rollup = Rollup::with_table(table);
  if (rollup == nullptr || !is_subject_to_policies(*rollup, role)) return true;
  // Someone else's policies do not take a table from its owner.
  if (rollup->why_detached() != nullptr &&
      has_privs_of_role(OidIsValid(role) ? role : GetUserId(), owner)) {
    return true;
  }
  if (!raises_error) return false;
  if (!has_row_security(table)) ask_for_refresh();
  ereport(
      ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
      errmsg("permission denied for table %s", get_rel_name(table)),
      errdetail("It is part of roll-up \"%s\", whose source has row-level security.", rollup->name),
      errhint("Read the roll-up's view, which applies the policies."));
}

#if PG_VERSION_NUM >= 160000
bool check_rights(List* entries, List* rights, bool raises_error) {
  foreach_ptr (RTEPermissionInfo, table, rights) {
    if ((table->requiredPerms & ACL_SELECT) != 0 &&
        !may_read(table->relid, table->checkAsUser, raises_error)) {
      return false;
    }
  }
  return next_rights_hook == nullptr || next_rights_hook(entries, rights, raises_error);
}
#else
bool check_rights(List* entries, bool raises_error) {
  foreach_ptr (RangeTblEntry, table, entries) {
    if ((table->requiredPerms & ACL_SELECT) != 0 &&
        !may_read(table->relid, table->checkAsUser, raises_error)) {
      return false;
    }
  }
  return next_rights_hook == nullptr || next_rights_hook(entries, raises_error);
}
#endif

}  // namespace

bool has_mirrored_row_security(Oid table) {
  return has_row_security(table) &&
         OidIsValid(get_relation_policy_oid(table, kOwnPolicyName, true));
}

void mirror_row_security(Oid table, bool is_wanted) {
  const char* name = sql_name(table);
  if (is_wanted && !has_row_security(table)) {
    execute(psprintf("ALTER TABLE %s ENABLE ROW LEVEL SECURITY", name));
    if (has_mirrored_row_security(table)) return;
    execute(psprintf("CREATE POLICY %s ON %s USING (false)", kOwnPolicyName, name));
  } else if (!is_wanted && has_mirrored_row_security(table)) {
    execute(psprintf("DROP POLICY %s ON %s", kOwnPolicyName, name));
    if (!has_policies(table)) execute(psprintf("ALTER TABLE %s DISABLE ROW LEVEL SECURITY", name));
  }
}

void init_part_security() {
  next_rights_hook = ExecutorCheckPerms_hook;
  ExecutorCheckPerms_hook = check_rights;
}

}  // namespace hll::pg
