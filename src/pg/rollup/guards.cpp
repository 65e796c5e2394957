// No tool is recognised here. A restore is known by its rows, which another roll-up wrote and which
// this one therefore checks against the source before it trusts them.
#include "pg/rollup/guards.h"
#include "pg/rollup/stamps.h"
#include "pg/rollup/state.h"
#include "pg/support/catalog.h"
#include "pg/support/catalog_scan.h"

extern "C" {
#include "catalog/indexing.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "storage/bufmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

constexpr const char* kGuardName = "hll_rollup_check_write";
constexpr const char* kInsertGuard = "hll_rollup_insert";
constexpr const char* kChangeGuard = "hll_rollup_change";
constexpr int kGuardsOfTable = 2;

template <typename Visitor>
void for_each_guard(Oid table, Visitor visit) {
  for_each_catalog_row(TriggerRelationId, TriggerRelidNameIndexId, {table}, [&](HeapTuple tuple) {
    const auto& form = form_of<FormData_pg_trigger>(tuple);
    if (is_own_function(form.tgfoid, kGuardName)) visit(form, tuple);
  });
}

bool has_own_origin(const Rollup& rollup, const TriggerData& trigger) {
  const int position = RelationGetRelid(trigger.tg_relation) == rollup.description.state
                           ? state_origin_position()
                           : rollup.shape.width() + kOrigin + 1;
  bool is_null = false;
  const Datum origin = slot_getattr(trigger.tg_trigslot, position, &is_null);
  return !is_null && DatumGetInt64(origin) == rollup.origin;
}

bool are_all_tables_empty(const Description& parts) {
  bool are_empty = true;
  for (const Oid id : {parts.stored, parts.pending, parts.state}) {
    Relation table = table_open(id, AccessShareLock);
    are_empty = are_empty && RelationGetNumberOfBlocks(table) == 0;
    table_close(table, NoLock);
  }
  return are_empty;
}

void check_write(const Rollup& rollup, const TriggerData& trigger) {
  const bool is_part_of_restore =
      TRIGGER_FIRED_BY_INSERT(trigger.tg_event)
          ? !has_own_origin(rollup, trigger)
          : TRIGGER_FIRED_BY_TRUNCATE(trigger.tg_event) && are_all_tables_empty(rollup.description);
  if (SessionReplicationRole != SESSION_REPLICATION_ROLE_REPLICA) {
    if (is_part_of_restore && has_privs_of_role(GetUserId(), rollup.description.owner)) return;
    reject_write(RelationGetRelid(trigger.tg_relation), rollup.name);
  }
  // A subscriber's rows are its publisher's, and so in doubt already. Any others are from now on.
  if (!is_part_of_restore && RollupState::read(rollup).is_own) note_missed_writes(rollup, false);
}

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
  for_each_guard(table, [&](const FormData_pg_trigger& form, HeapTuple tuple) {
    ++count;
    firing += int{form.tgenabled == TRIGGER_FIRES_ALWAYS};
    versions += version_of(tuple);
  });
  are_intact = are_intact && firing >= kGuardsOfTable;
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
  } guards[kGuardsOfTable] = {
      {kInsertGuard, "BEFORE INSERT", "ROW"},
      {kChangeGuard, psprintf("AFTER UPDATE OF %s OR DELETE OR TRUNCATE", columns->data),
       "STATEMENT"}};
  for (const auto& [name, events, level] : guards) {
    execute(psprintf("CREATE OR REPLACE TRIGGER %s %s ON %s FOR EACH %s EXECUTE FUNCTION %s()",
                     name, events, sql_name(table), level, own_name(kGuardName)));
    execute(psprintf("ALTER TABLE %s ENABLE ALWAYS TRIGGER %s", sql_name(table), name));
  }
}

HLL_FUNCTION(hll_rollup_check_write) {
  if (!CALLED_AS_TRIGGER(fcinfo)) {
    ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
            errmsg("%s must be called by a trigger that hll_create_rollup made", kGuardName));
  }
  const auto& trigger = *reinterpret_cast<TriggerData*>(fcinfo->context);
  if (!Owner::is_running(trigger.tg_relation->rd_rel->relowner)) {
    FmgrInfo* call = fcinfo->flinfo;
    if (call->fn_extra == nullptr) {
      in_context(call->fn_mcxt, [&] {
        call->fn_extra =
            const_cast<Rollup*>(Rollup::with_table(RelationGetRelid(trigger.tg_relation)));
      });
    }
    // A restore with --clean, or DROP VIEW ... CASCADE, can leave a table without its roll-up.
    if (const auto* rollup = static_cast<const Rollup*>(call->fn_extra)) {
      rollup->require_intact_parts();
      check_write(*rollup, trigger);
    }
  }
  PG_RETURN_POINTER(TRIGGER_FIRED_FOR_ROW(trigger.tg_event) ? trigger.tg_trigtuple : nullptr);
}

}  // namespace hll::pg
