#include "pg/rollup/catalog/part_security.h"
#include "pg/rollup/catalog/auto_refresh.h"
#include "pg/rollup/catalog/row_security.h"
#include "pg/support/catalog.h"
#include "pg/support/catalog_scan.h"

extern "C" {
#include "catalog/indexing.h"
#include "catalog/pg_policy.h"
#include "commands/policy.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// This policy allows nothing. It only records that the extension has enabled row-level security.
constexpr const char* kOwnPolicyName = "hll_rollup";

ExecutorCheckPerms_hook_type next_rights_hook = nullptr;

bool has_policies(Oid table) {
  return has_catalog_row(PolicyRelationId, PolicyPolrelidPolnameIndexId, {table});
}

// This runs for every table of every statement, so it looks only at what the cache has.
bool has_guard(Oid id) {
  Relation table = RelationIdGetRelation(id);
  if (table == nullptr) return false;
  const TriggerDesc* triggers = table->trigdesc;
  bool found = false;
  for (int i = 0; triggers != nullptr && i < triggers->numtriggers; ++i) {
    found = found || has_name_of_guard(triggers->triggers[i]);
  }
  RelationClose(table);
  return found;
}

// The guards would refuse it too, but a role with the TRIGGER right can replace them.
bool may_write(Oid table, bool raises_error) {
  if (SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA ||
      has_privs_of_role(GetUserId(), owner_of(table))) {
    return true;
  }
  const Rollup* rollup = Rollup::with_table(table);
  if (rollup != nullptr && raises_error) reject_write(table, rollup->name);
  return rollup == nullptr;
}

// `role` is that of the view through which the table is read, or InvalidOid.
bool may_read(Oid table, Oid role, bool raises_error) {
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
  if (!has_row_security(table)) ask_for_refresh(rollup->description);
  ereport(
      ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
      errmsg("permission denied for table %s", get_rel_name(table)),
      errdetail("It is part of roll-up \"%s\", whose source has row-level security.", rollup->name),
      errhint("Read the roll-up's view, which applies the policies."));
}

// An Access is what the statement's range table says of one table.
template <typename Access>
bool allows_all(const List* accesses, bool raises_error) {
  foreach_ptr (Access, access, accesses) {
    if (access->requiredPerms == 0 || !has_guard(access->relid)) continue;
    const bool reads = (access->requiredPerms & ACL_SELECT) != 0;
    const bool writes = (access->requiredPerms & ~ACL_SELECT) != 0;
    if ((writes && !may_write(access->relid, raises_error)) ||
        (reads && !may_read(access->relid, access->checkAsUser, raises_error))) {
      return false;
    }
  }
  return true;
}

#if PG_VERSION_NUM >= 160000
bool check_rights(List* entries, List* rights, bool raises_error) {
  return allows_all<RTEPermissionInfo>(rights, raises_error) &&
         (next_rights_hook == nullptr || next_rights_hook(entries, rights, raises_error));
}
#else
bool check_rights(List* entries, bool raises_error) {
  return allows_all<RangeTblEntry>(entries, raises_error) &&
         (next_rights_hook == nullptr || next_rights_hook(entries, raises_error));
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
