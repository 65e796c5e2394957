#include "pg/rollup/catalog/triggers.h"
#include "pg/rollup/catalog/beacons.h"
#include "pg/rollup/catalog/description.h"
#include "pg/support/catalog.h"
#include "pg/support/catalog_scan.h"
#include "pg/support/neighbours.h"
#include "pg/support/nodes.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_trigger.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "commands/trigger.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
}

namespace hll::pg {
namespace {

const char* free_trigger_name(Oid source, const char* name, const char* label) {
  const char* chosen = makeObjectName(name, nullptr, label);
  for (int twin = 2; OidIsValid(get_trigger_oid(source, chosen, true)); ++twin) {
    chosen = makeObjectName(name, label, psprintf("%d", twin));
  }
  return chosen;
}

// Null if the source has none for that event.
const char* own_trigger_name(Oid source, Oid description, int event) {
  const char* name = nullptr;
  CatalogIndex triggers(TriggerRelationId, TriggerRelidNameIndexId);
  triggers.for_each({source}, [&](HeapTuple tuple) {
    const auto& form = form_of<FormData_pg_trigger>(tuple);
    if ((form.tgtype & event) != 0 && description_in_when_clause(triggers.text_in(
                                          tuple, Anum_pg_trigger_tgqual)) == description) {
      name = pstrdup(NameStr(form.tgname));
    }
  });
  triggers.close();
  return name;
}

// Citus's own error would advise a statement trigger.
void refuse_if_columnar(Oid table) {
  if (!is_columnar(table)) return;
  ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
          errmsg("a roll-up cannot follow the columnar table \"%s\"", get_rel_name(table)),
          errdetail("It needs row triggers, which such a table cannot have."),
          errhint("Keep the rows in heap tables. To archive a partition, detach it, so that its "
                  "events become history, and convert it afterwards."));
}

}  // namespace

Oid description_in_when_clause(const char* clause) {
  Node* call = clause == nullptr ? nullptr : static_cast<Node*>(stringToNode(clause));
  const bool is_ours = call != nullptr && IsA(call, FuncExpr) &&
                       castNode(FuncExpr, call)->args != NIL &&
                       is_named(castNode(FuncExpr, call)->funcid, {"hll_rollup_capture"});
  return is_ours ? regclass_in(static_cast<Node*>(linitial(castNode(FuncExpr, call)->args)))
                 : InvalidOid;
}

List* descriptions_on(Oid table) {
  Relation relation = table_open(table, NoLock);
  List* clauses = NIL;
  for (int i = 0; relation->trigdesc != nullptr && i < relation->trigdesc->numtriggers; ++i) {
    const Trigger& trigger = relation->trigdesc->triggers[i];
    if (trigger.tgqual != nullptr && TRIGGER_FOR_INSERT(trigger.tgtype) && !trigger.tgisclone) {
      clauses = lappend(clauses, pstrdup(trigger.tgqual));
    }
  }
  table_close(relation, NoLock);
  List* descriptions = NIL;
  foreach_ptr (char, clause, clauses) {
    const Oid description = description_in_when_clause(clause);
    if (OidIsValid(description)) descriptions = list_append_unique_oid(descriptions, description);
  }
  return descriptions;
}

// The triggers name the view only so that it cannot be dropped alone.
void install_triggers_on(Oid table, const char* name, Oid description, Oid view) {
  constexpr const char* kOld = "OLD.tableoid, OLD.ctid";
  constexpr const char* kNew = "NEW.tableoid, NEW.ctid";
  constexpr const char* kNeither = "NULL, NULL";
  constexpr struct {
    const char* label;
    int type;
    const char* event;
    const char* old_row;
    const char* new_row;
  } kTriggers[] = {{nullptr, TRIGGER_TYPE_INSERT, "INSERT", kNeither, kNew},
                   {"update", TRIGGER_TYPE_UPDATE, "UPDATE", kOld, kNew},
                   {"delete", TRIGGER_TYPE_DELETE, "DELETE", kOld, kNeither}};
  for (const auto& [label, type, event, old_row, new_row] : kTriggers) {
    const char* present = own_trigger_name(table, description, type);
    execute(psprintf(
        "CREATE %s TRIGGER %s AFTER %s ON %s FOR EACH ROW WHEN (%s(%s, %s, %s, %s)) "
        "EXECUTE FUNCTION %s()",
        present != nullptr ? "OR REPLACE" : "",
        quote_identifier(present != nullptr ? present : free_trigger_name(table, name, label)),
        event, sql_name(table), own_name("hll_rollup_capture"), regclass_sql(description),
        regclass_sql(view), old_row, new_row, own_name("hll_rollup_flush")));
  }
}

void install_triggers(const char* name, const Definition& definition, Oid description, Oid view) {
  const Oid source = definition.source;
  if (!definition.has_local_rows() &&
      own_trigger_name(source, description, TRIGGER_TYPE_INSERT) == nullptr) {
    return;
  }
  foreach_oid (table, definition.tables()) refuse_if_columnar(table);
  install_triggers_on(source, name, description, view);
  // Partitions get copies by themselves, and so do a hypertable's chunks.
  foreach_oid (table, definition.tables()) {
    if (get_rel_relkind(table) == RELKIND_RELATION && !get_rel_relispartition(table) &&
        has_privs_of_role(GetUserId(), owner_of(table)) &&
        own_trigger_name(table, description, TRIGGER_TYPE_INSERT) == nullptr) {
      install_triggers_on(table, name, description, view);
    }
    enable_triggers_always(description, table);
  }
}

// ALWAYS, so that they also fire for rows that come by logical replication. This goes below SQL,
// where TimescaleDB refuses it.
void enable_triggers_always(Oid description, Oid table) {
  List* commands = NIL;
  CatalogIndex triggers(TriggerRelationId, TriggerRelidNameIndexId);
  triggers.for_each({table}, [&](HeapTuple tuple) {
    const auto& form = form_of<FormData_pg_trigger>(tuple);
    if (form.tgenabled != TRIGGER_FIRES_ON_ORIGIN ||
        description_in_when_clause(triggers.text_in(tuple, Anum_pg_trigger_tgqual)) !=
            description) {
      return;
    }
    AlterTableCmd* command = makeNode(AlterTableCmd);
    command->subtype = AT_EnableAlwaysTrig;
    command->name = pstrdup(NameStr(form.tgname));
    commands = lappend(commands, command);
  });
  triggers.close();
  if (commands == NIL || !has_privs_of_role(GetUserId(), owner_of(table))) return;
  AlterTableInternal(table, commands, false);
  CommandCounterIncrement();
}

void drop_triggers(Oid description, Oid except_on) {
  foreach_oid (beacon, Dependents::of(description).statistics) drop_beacon(beacon);
  foreach_oid (trigger, Dependents::of(description).triggers) {
    const Oid table = table_of_own_trigger(trigger);
    if (!OidIsValid(table) || table == except_on) continue;
    const ObjectAddress address{TriggerRelationId, trigger, 0};
    performDeletion(&address, DROP_RESTRICT, 0);
    CommandCounterIncrement();
  }
}

}  // namespace hll::pg
