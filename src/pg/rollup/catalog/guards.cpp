#include "pg/rollup/catalog/guards.h"
#include "pg/rollup/query/stamps.h"
#include "pg/support/catalog.h"
#include "pg/support/catalog_scan.h"
#include "pg/support/spi.h"

extern "C" {
#include "catalog/indexing.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

constexpr const char* kGuardName = "hll_rollup_check_write";
constexpr const char* kInsertGuard = "hll_rollup_insert";
constexpr const char* kChangeGuard = "hll_rollup_change";

}  // namespace

void reject_write(Oid table, const char* rollup_name) {
  ereport(
      ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
      errmsg("cannot change table \"%s\", which is part of roll-up \"%s\"", get_rel_name(table),
             rollup_name),
      errdetail("Only the extension, replication and a restore by its owner may write there."),
      errhint("Change the source instead, or call hll_rebuild_rollup. To load a dump's data over "
              "a roll-up, first truncate its three tables in one statement."));
}

Oid guard_function() { return own_function(kGuardName, {}); }

bool is_guard(const Trigger& trigger) {
  constexpr int kOnInsert = TRIGGER_TYPE_ROW | TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_INSERT;
  return is_own_function(trigger.tgfoid, kGuardName) && trigger.tgqual == nullptr &&
         (trigger.tgtype == kOnInsert || !TRIGGER_FOR_ROW(trigger.tgtype));
}

bool has_name_of_guard(const Trigger& trigger) {
  return strcmp(trigger.tgname, kInsertGuard) == 0 || strcmp(trigger.tgname, kChangeGuard) == 0;
}

void Guards::add_those_of(Oid table) {
  int firing = 0;
  for_each_catalog_row(TriggerRelationId, TriggerRelidNameIndexId, {table}, [&](HeapTuple tuple) {
    const auto& form = form_of<FormData_pg_trigger>(tuple);
    if (!is_own_function(form.tgfoid, kGuardName)) return;
    ++count;
    firing += int{form.tgenabled == TRIGGER_FIRES_ALWAYS};
    versions += version_of(tuple);
  });
  are_intact = are_intact && firing >= kOfEachTable;
}

void install_guards(Oid table) {
  StringInfo columns = makeStringInfo();
  for (int number = 1; const char* name = get_attname(table, number, true); ++number) {
    appendStringInfo(columns, "%s%s", number == 1 ? "" : ", ", quote_identifier(name));
  }
  // Naming the columns also keeps ALTER TYPE ... USING from rewriting their values.
  const struct {
    const char* name;
    const char* events;
    const char* level;
  } guards[Guards::kOfEachTable] = {
      {kInsertGuard, "BEFORE INSERT", "ROW"},
      {kChangeGuard, psprintf("AFTER UPDATE OF %s OR DELETE OR TRUNCATE", columns->data),
       "STATEMENT"}};
  for (const auto& [name, events, level] : guards) {
    execute(psprintf("CREATE OR REPLACE TRIGGER %s %s ON %s FOR EACH %s EXECUTE FUNCTION %s()",
                     name, events, sql_name(table), level, own_name(kGuardName)));
    execute(psprintf("ALTER TABLE %s ENABLE ALWAYS TRIGGER %s", sql_name(table), name));
  }
}

}  // namespace hll::pg
