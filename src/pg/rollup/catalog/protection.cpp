#include "pg/rollup/catalog/protection.h"
#include "pg/rollup/catalog/auto_refresh.h"
#include "pg/rollup/catalog/beacons.h"
#include "pg/rollup/catalog/brief_locks.h"
#include "pg/rollup/catalog/part_security.h"
#include "pg/rollup/catalog/release_3_2_tables.h"
#include "pg/rollup/catalog/row_security.h"
#include "pg/rollup/catalog/state.h"
#include "pg/rollup/catalog/triggers.h"

extern "C" {
#include "access/table.h"
#include "commands/tablecmds.h"
#include "storage/lmgr.h"
}

namespace hll::pg {
namespace {

// ALTER TABLE fails on a table that one of this connection's own cursors reads.
bool is_open_here(Oid id) {
  Relation table = table_open(id, NoLock);
  const bool is_open = table->rd_refcnt > 1;
  table_close(table, NoLock);
  return is_open;
}

bool has_readable_query(const Rollup& rollup) {
  return rollup.definition != nullptr && !rollup.definition->is_view_empty;
}

bool wants_row_security(const Rollup& rollup) {
  return rollup.definition != nullptr ? has_row_security(rollup.source)
                                      : has_row_security(rollup.source) || was_protected(rollup);
}

// A restore with --clean drops the guards and beacons one by one, and then creates them again. So
// the worker leaves those that are missing, unless the roll-up is from 3.2 and never had any.
bool may_create_objects(const Rollup& rollup, bool is_unattended) {
  return !is_unattended || has_readable_query(rollup);
}

// What one of the roll-up's tables lacks.
struct Lacks {
  bool guards;
  bool beacon;
  bool row_security;  // Or it has some that it need not have.

  static Lacks of(Oid table, bool wants_row_security, bool may_create) {
    Guards guards;
    guards.add_those_of(table);
    return {!guards.are_intact && (may_create || guards.count >= Guards::kOfEachTable),
            may_create && !has_beacon(table),
            wants_row_security ? !has_row_security(table) : has_mirrored_row_security(table)};
  }
  bool has_any() const { return guards || beacon || row_security; }
};

// Row-level security must not stop short of a table that someone happens to be reading.
void wait_for_readers(const Description& parts) {
  for (const Oid id : parts.tables()) {
    if (has_row_security(id)) continue;
    Relation table = table_open(id, AccessExclusiveLock);
    CheckTableNotInUse(table, "ALTER TABLE");
    table_close(table, NoLock);
  }
}

}  // namespace

// A restore brings the parts' policies itself, and their rows are not the roll-up's own until then.
void follow_row_security_of(Oid source) {
  foreach_oid (description, descriptions_on(source)) {
    const Rollup* rollup = Rollup::try_open(description);
    if (rollup == nullptr || rollup->fault != nullptr || rollup->source != source ||
        !RollupState::read(*rollup).is_own) {
      continue;
    }
    if (has_row_security(source)) wait_for_readers(rollup->description);
    with_upkeep(*rollup, [&] { protect_parts(*rollup, false); });
    if (has_outdated_protection(Rollup::open(description))) ask_for_refresh(rollup->description);
  }
}

bool has_outdated_protection(const Rollup& rollup) {
  if (!rollup.has_unprotected_part) {
    const bool is_protected = wants_row_security(rollup);
    bool lacks = has_readable_query(rollup);
    for (const Oid table : rollup.description.tables()) {
      lacks = lacks || Lacks::of(table, is_protected, false).has_any();
    }
    rollup.has_unprotected_part = lacks && OidIsValid(guard_function());
  }
  return *rollup.has_unprotected_part;
}

void protect_parts(const Rollup& rollup, bool is_unattended) {
  if (!OidIsValid(guard_function())) return;
  const Description& parts = rollup.description;
  const bool is_protected = wants_row_security(rollup);
  const bool may_create = may_create_objects(rollup, is_unattended);
  // The guards name all columns, so those come first.
  if (parts.has_3_2_tables) {
    // A refresh by hand that waits for this one would take a wait for the description as a
    // deadlock.
    if (!try_locking(parts.id, AccessExclusiveLock, false)) return;
    for (const Oid table : parts.tables()) {
      if (!try_locking(table, AccessExclusiveLock, is_unattended) || is_open_here(table)) return;
    }
    if (Rollup::open(parts.id).description.has_3_2_tables) add_columns_of_3_3(rollup);
  }
  bool is_complete = true;
  for (const Oid table : parts.tables()) {
    // Another connection may mend the table until this one has its lock.
    const Lacks seen = Lacks::of(table, is_protected, may_create);
    if (!seen.has_any()) continue;
    const LOCKMODE mode = seen.row_security ? AccessExclusiveLock : ShareRowExclusiveLock;
    if (!try_locking(table, mode, is_unattended) || is_open_here(table)) {
      is_complete = false;
      continue;
    }
    const Lacks lacks = Lacks::of(table, is_protected, may_create);
    if (lacks.guards) install_guards(table);
    if (lacks.beacon) install_beacon_on_part(table);
    if (lacks.row_security) mirror_row_security(table, is_protected);
  }
  if (is_complete && has_readable_query(rollup) &&
      try_locking(rollup.query, AccessExclusiveLock, is_unattended)) {
    execute(psprintf("CREATE OR REPLACE VIEW %s AS %s", sql_name(rollup.query),
                     rollup.definition->view_sql(parts.id, rollup.query)));
  }
}

}  // namespace hll::pg
