#include "pg/rollup/refresh/mending.h"
#include "pg/rollup/catalog/brief_locks.h"
#include "pg/rollup/catalog/triggers.h"
#include "pg/support/catalog.h"

extern "C" {
#include "commands/defrem.h"
#include "utils/acl.h"
}

namespace hll::pg {

List* tables_to_mend(const Rollup& rollup, const Survey& survey) {
  // A load may be under way.
  if (survey.has_disabled_triggers()) return NIL;
  List* tables = NIL;
  const auto add = [&](Oid id, bool lacks_triggers) {
    const Oid owner = owner_of(id);
    if (!OidIsValid(owner) || !has_privs_of_role(rollup.description.owner, owner)) return;
    tables = lappend(tables, create<TableToMend>(TableToMend{id, lacks_triggers}));
  };
  List* parents = NIL;
  foreach_ptr (SurveyedLeaf, each, survey.leaves) {
    const Leaf& leaf = each->leaf;
    // A restore makes its own triggers, last of all.
    const bool gets_triggers = leaf.blindness == Leaf::kAwaitsTriggers && survey.knows_leaves;
    if (!gets_triggers && leaf.blindness != Leaf::kNotAlways) continue;
    add(leaf.id, gets_triggers);
    for (const Leaf* level = leaf.parent; level != nullptr; level = level->parent) {
      parents = list_append_unique_oid(parents, level->id);
    }
  }
  // A new partition's triggers are as its parent's are.
  foreach_oid (parent, parents) add(parent, false);
  return tables;
}

void mend_triggers(const Rollup& rollup, const TableToMend& table) {
  if (table.lacks_triggers) {
    install_triggers_on(table.id, makeObjectName(rollup.name, nullptr, "rollup"),
                        rollup.description.id, rollup.view);
  }
  enable_triggers_always(rollup.description.id, table.id);
}

bool may_mend_beacons(const Rollup& rollup, const Survey& survey) {
  return rollup.beacons.need_mending() && survey.knows_leaves && rollup.guards.are_intact &&
         !survey.has_disabled_triggers();
}

void mend_beacons(const Rollup& rollup) {
  const auto is_free = [](Oid table) {
    return OidIsValid(table) && try_locking(table, ShareUpdateExclusiveLock, false);
  };
  if (rollup.beacons.is_missing && is_free(rollup.source)) {
    install_beacon(rollup.name, *rollup.definition, rollup.description.id);
  }
  foreach_oid (copy, rollup.beacons.copies) {
    // It may go until its table is locked.
    if (is_free(table_of_beacon(copy)) && OidIsValid(table_of_beacon(copy))) drop_beacon(copy);
  }
}

}  // namespace hll::pg
