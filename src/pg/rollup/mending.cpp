#include "pg/rollup/mending.h"
#include "pg/rollup/auto_refresh.h"
#include "pg/rollup/part_security.h"
#include "pg/rollup/policies.h"
#include "pg/rollup/triggers.h"
#include "pg/support/guarded.h"
#include "pg/support/nodes.h"

extern "C" {
#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// Only the worker may wait, and its lock_timeout is short.
bool try_locking(Oid table, LOCKMODE mode, bool may_wait) {
  if (AfterTriggerPendingOnRel(table)) return false;
  const bool has_lock = ConditionalLockRelationOid(table, mode) ||
                        (may_wait && error_of([=] { LockRelationOid(table, mode); }) == nullptr);
  return has_lock && get_rel_name(table) != nullptr;
}

bool has_readable_query(const Rollup& rollup) {
  return rollup.definition != nullptr && !rollup.definition->is_view_empty;
}

bool wants_row_security(const Rollup& rollup) {
  return rollup.definition != nullptr ? has_row_security(rollup.source)
                                      : has_row_security(rollup.source) || was_protected(rollup);
}

// What one of the roll-up's tables lacks.
struct Lacks {
  bool guards;
  bool beacon;
  bool row_security;  // Or it has some that it need not have.

  static Lacks of(Oid table, bool wants_row_security) {
    Guards guards;
    guards.add_those_of(table);
    return {!guards.are_intact, !has_beacon(table),
            wants_row_security ? !has_row_security(table) : has_mirrored_row_security(table)};
  }
  bool has_any() const { return guards || beacon || row_security; }
};

ProcessUtility_hook_type next_utility = nullptr;

bool changes_row_security(const Node* statement) {
  if (!IsA(statement, AlterTableStmt)) return false;
  foreach_ptr (AlterTableCmd, command, reinterpret_cast<const AlterTableStmt*>(statement)->cmds) {
    if (command->subtype == AT_EnableRowSecurity || command->subtype == AT_DisableRowSecurity) {
      return true;
    }
  }
  return false;
}

// A restore brings the parts' policies itself, and their rows are not the roll-up's own until then.
void protect_parts_of(Oid source) {
  foreach_oid (description, descriptions_on(source)) {
    const Rollup* rollup = ConditionalLockRelationOid(description, AccessShareLock)
                               ? Rollup::try_open(description)
                               : nullptr;
    if (rollup == nullptr || rollup->fault != nullptr || rollup->source != source ||
        !RollupState::read(*rollup).is_own) {
      continue;
    }
    with_upkeep(*rollup, [&] { protect_parts(*rollup, false); });
    if (lacks_protection(Rollup::open(description))) ask_for_refresh();
  }
}

void run_utility(PlannedStmt* plan, const char* text, bool is_read_only,
                 ProcessUtilityContext context, ParamListInfo parameters,
                 QueryEnvironment* environment, DestReceiver* receiver, QueryCompletion* result) {
  const RangeVar* table = changes_row_security(plan->utilityStmt)
                              ? copy_of(castNode(AlterTableStmt, plan->utilityStmt)->relation)
                              : nullptr;
  next_utility(plan, text, is_read_only, context, parameters, environment, receiver, result);
  if (table == nullptr) return;
  CommandCounterIncrement();
  const Oid source = RangeVarGetRelid(table, AccessShareLock, true);
  if (OidIsValid(source)) protect_parts_of(source);
}

}  // namespace

bool lacks_protection(const Rollup& rollup) {
  if (!rollup.has_unprotected_part) {
    const Description& parts = rollup.description;
    bool lacks = has_readable_query(rollup);
    for (const Oid table : {parts.stored, parts.pending, parts.state}) {
      lacks = lacks || Lacks::of(table, wants_row_security(rollup)).has_any();
    }
    rollup.has_unprotected_part = lacks && OidIsValid(guard_function());
  }
  return *rollup.has_unprotected_part;
}

void protect_parts(const Rollup& rollup, bool may_wait) {
  if (!lacks_protection(rollup)) return;
  const Description& parts = rollup.description;
  if (has_readable_query(rollup) && try_locking(rollup.query, AccessExclusiveLock, may_wait)) {
    execute(psprintf("CREATE OR REPLACE VIEW %s AS %s", sql_name(rollup.query),
                     rollup.definition->view_sql(parts.id, rollup.query)));
  }
  const bool is_protected = wants_row_security(rollup);
  for (const Oid table : {parts.stored, parts.pending, parts.state}) {
    // Another connection may mend the table until this one has its lock.
    const Lacks seen = Lacks::of(table, is_protected);
    const LOCKMODE mode = seen.row_security ? AccessExclusiveLock : ShareRowExclusiveLock;
    if (!seen.has_any() || !try_locking(table, mode, may_wait)) continue;
    const Lacks lacks = Lacks::of(table, is_protected);
    if (lacks.guards) install_guards(table);
    if (lacks.beacon) install_beacon_on_part(table);
    if (lacks.row_security) mirror_row_security(table, is_protected);
  }
}

void watch_row_security() {
  next_utility = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ProcessUtility_hook = run_utility;
}

void mend_triggers(const Rollup& rollup, const Survey& survey, bool may_wait) {
  // A load may be under way.
  if (survey.has_disabled_triggers()) return;
  for (int i = 0, busy = 0; i < list_length(survey.leaves); ++i) {
    const Leaf& leaf = static_cast<const SurveyedLeaf*>(list_nth(survey.leaves, i))->leaf;
    // A restore makes its own triggers, last of all.
    const bool gets_triggers = leaf.blindness == Leaf::kAwaitsTriggers && survey.knows_leaves;
    if (!gets_triggers && leaf.blindness != Leaf::kNotAlways) continue;
    // A new partition's triggers are as its parent's are.
    for (const Leaf* level = &leaf; level != nullptr; level = level->parent) {
      if (!try_locking(level->id, ShareRowExclusiveLock, may_wait && busy == 0)) {
        ++busy;
        break;
      }
      if (gets_triggers) {
        install_triggers_on(level->id, makeObjectName(rollup.name, nullptr, "rollup"),
                            rollup.description.id, rollup.view);
      }
      enable_triggers_always(rollup.description.id, level->id);
    }
  }
}

}  // namespace hll::pg
