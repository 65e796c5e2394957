#include "pg/rollup/catalog/ddl_hook.h"
#include "pg/rollup/catalog/auto_refresh.h"
#include "pg/rollup/catalog/beacons.h"
#include "pg/rollup/catalog/protection.h"
#include "pg/rollup/catalog/triggers.h"
#include "pg/support/catalog.h"
#include "pg/support/nodes.h"

extern "C" {
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

ProcessUtility_hook_type next_utility = nullptr;

// The names that a statement has, of the tables that it changes in ways that matter here.
struct ChangedTables {
  List* with_new_leaf = NIL;
  RangeVar* with_other_row_security = nullptr;

  explicit ChangedTables(Node* statement) {
    // A new partition is empty and has its triggers. A new inheritance child has none.
    if (IsA(statement, CreateStmt) && castNode(CreateStmt, statement)->partbound == nullptr) {
      with_new_leaf = copy_of(castNode(CreateStmt, statement)->inhRelations);
    }
    if (!IsA(statement, AlterTableStmt)) return;
    const auto* alter = castNode(AlterTableStmt, statement);
    foreach_ptr (AlterTableCmd, command, alter->cmds) {
      switch (command->subtype) {
        case AT_EnableRowSecurity:
        case AT_DisableRowSecurity: with_other_row_security = copy_of(alter->relation); break;
        case AT_AttachPartition:
          with_new_leaf = lappend(with_new_leaf, copy_of(alter->relation));
          break;
        case AT_AddInherit: with_new_leaf = lappend(with_new_leaf, copy_of(command->def)); break;
        default: break;
      }
    }
  }
};

void ask_for_refreshes_on(Oid table) {
  if (!ConditionalLockRelationOid(table, AccessShareLock)) return;
  foreach_oid (id, descriptions_on(table)) {
    Description description{};
    if (!ConditionalLockRelationOid(id, AccessShareLock)) continue;
    if (Description::read(id, &description)) ask_for_refresh_at_commit(description);
    UnlockRelationOid(id, AccessShareLock);
  }
  UnlockRelationOid(table, AccessShareLock);
}

// Rows that no refresh has counted cannot become history, so it should come soon. Indexes have
// partitions too.
void ask_for_refreshes_above(Oid parent) {
  if (get_rel_relkind(parent) == RELKIND_PARTITIONED_INDEX) return;
  ask_for_refreshes_on(parent);
  foreach_oid (ancestor, get_partition_ancestors(parent)) ask_for_refreshes_on(ancestor);
}

void run_utility(PlannedStmt* plan, const char* text, bool is_read_only,
                 ProcessUtilityContext context, ParamListInfo parameters,
                 QueryEnvironment* environment, DestReceiver* receiver, QueryCompletion* result) {
  if (context == PROCESS_UTILITY_SUBCOMMAND && copies_beacon(plan->utilityStmt)) return;
  const ChangedTables changed(plan->utilityStmt);
  next_utility(plan, text, is_read_only, context, parameters, environment, receiver, result);
  if (changed.with_new_leaf == NIL && changed.with_other_row_security == nullptr) return;
  CommandCounterIncrement();
  foreach_ptr (RangeVar, name, changed.with_new_leaf) {
    const Oid parent = RangeVarGetRelid(name, NoLock, true);
    if (OidIsValid(parent)) ask_for_refreshes_above(parent);
  }
  if (changed.with_other_row_security == nullptr) return;
  const Oid source = RangeVarGetRelid(changed.with_other_row_security, AccessShareLock, true);
  if (OidIsValid(source)) follow_row_security_of(source);
}

}  // namespace

void init_ddl_hook() {
  next_utility = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ProcessUtility_hook = run_utility;
}

}  // namespace hll::pg
