// The function of the guards: it lets only upkeep, replication and restores write to the parts.
//
// No tool is recognised here. A restore is known by its rows, which another roll-up wrote and which
// this one therefore checks against the source before it trusts them.
#include "pg/rollup/catalog/guards.h"
#include "pg/rollup/catalog/restores.h"
#include "pg/rollup/catalog/state.h"
#include "pg/rollup/catalog/state_columns.h"

extern "C" {
#include "access/table.h"
#include "commands/trigger.h"
#include "storage/bufmgr.h"
#include "utils/acl.h"
#include "utils/rel.h"
}

namespace hll::pg {
namespace {

bool has_own_origin(const Rollup& rollup, const TriggerData& trigger) {
  const int position = RelationGetRelid(trigger.tg_relation) == rollup.description.state
                           ? kStateOrigin + 1
                           : rollup.shape.width() + kOrigin + 1;
  bool is_null = false;
  const Datum origin = slot_getattr(trigger.tg_trigslot, position, &is_null);
  return !is_null && DatumGetInt64(origin) == rollup.origin;
}

bool are_all_tables_empty(const Description& parts) {
  bool are_empty = true;
  for (const Oid id : parts.tables()) {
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
  if (SessionReplicationRole != SESSION_REPLICATION_ROLE_REPLICA &&
      !(is_part_of_restore && has_privs_of_role(GetUserId(), rollup.description.owner))) {
    reject_write(RelationGetRelid(trigger.tg_relation), rollup.name);
  }
  // A subscriber's rows are its publisher's, and so in doubt already. Any others are from now on.
  if (!is_part_of_restore) {
    if (RollupState::read(rollup).is_own) note_missed_writes(rollup, false);
  } else if (TRIGGER_FIRED_BY_INSERT(trigger.tg_event)) {
    note_restoring_connection(rollup.description.id);
  }
}

}  // namespace

HLL_FUNCTION(hll_rollup_check_write) {
  if (!CALLED_AS_TRIGGER(fcinfo)) {
    ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
            errmsg("hll_rollup_check_write must be called by a trigger that hll_create_rollup "
                   "made"));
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
