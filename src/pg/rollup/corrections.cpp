#include "pg/rollup/corrections.h"

#include "pg/rollup/definition.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
}

namespace hll::pg {

int errhint_correction(TriggerLink rollup, const char* trigger) {
  const char* source = sql_name(Definition::of_view(rollup.query).source);
  const char* name = quote_identifier(trigger);
  return errhint(
      "In one transaction, run ALTER TABLE %s DISABLE TRIGGER %s; then this statement; "
      "then ALTER TABLE %s ENABLE ALWAYS TRIGGER %s; "
      "and SELECT hll_rebuild_rollup(%s, 'a condition on the keys', allow_fewer => true).",
      source, name, source, name, quote_literal_cstr(sql_name(rollup.view)));
}

void require_followable_moves(TriggerLink rollup, const char* trigger) {
  const Oid source = Definition::of_view(rollup.query).source;
  foreach_oid (table, find_all_inheritors(source, AccessShareLock, nullptr)) {
    Relation partition = table_open(table, NoLock);
    const bool can_drop_rows =
        partition->trigdesc != nullptr && partition->trigdesc->trig_insert_before_row;
    table_close(partition, NoLock);
    if (!can_drop_rows) continue;
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("roll-up %s cannot follow a row to another partition", sql_name(rollup.view)),
            errdetail("\"%s\" has a BEFORE INSERT trigger.", get_rel_name(table)),
            errhint_correction(rollup, trigger));
  }
}

}  // namespace hll::pg
