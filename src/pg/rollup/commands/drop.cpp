// hll_detach_rollup and hll_drop_rollup.
#include "pg/rollup/catalog/triggers.h"
#include "pg/rollup/commands/arguments.h"
#include "pg/rollup/commands/listing.h"
#include "pg/rollup/commands/objects/locks.h"
#include "pg/rollup/commands/rebuild.h"
#include "pg/support/catalog.h"

extern "C" {
#include "catalog/pg_class.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {

// (rollup) The refresh leaves the query's outline in the state table.
HLL_FUNCTION(hll_detach_rollup) {
  PreventCommandIfReadOnly("hll_detach_rollup()");
  const Oid id = locked_description_argument(fcinfo, "hll_detach_rollup");
  const Rollup& rollup = Rollup::open(id);
  refresh_if_possible(rollup);
  lock_out_all_users(rollup, InvalidOid);
  MemoryContext caller = CurrentMemoryContext;
  const char* query = nullptr;
  with_upkeep(rollup, [&] {
    in_context(caller, [&] { query = query_text_of(rollup); });
    drop_triggers(id);
    if (OidIsValid(rollup.query)) execute(psprintf("DROP VIEW %s", sql_name(rollup.query)));
  });
  if (query == nullptr) PG_RETURN_NULL();
  PG_RETURN_TEXT_P(cstring_to_text(query));
}

// (rollup, cascade) It works also if parts have been altered, or the source has another owner.
HLL_FUNCTION(hll_drop_rollup) {
  PreventCommandIfReadOnly("hll_drop_rollup()");
  const Oid id = locked_description_argument(fcinfo, "hll_drop_rollup");
  const Oid view = PG_GETARG_OID(0);
  const char* manner = !PG_ARGISNULL(1) && PG_GETARG_BOOL(1) ? "CASCADE" : "RESTRICT";
  const Rollup* rollup = Rollup::try_open(id);
  if (rollup == nullptr) rollup = &Rollup::open(id);
  lock_out_all_users(*rollup, InvalidOid);
  drop_triggers(id);
  with_spi([&] {
    with_fixed_settings([&] {
      const Description& description = rollup->description;
      for (const Oid part :
           {view, rollup->query, id, description.stored, description.pending, description.state}) {
        if (!OidIsValid(owner_of(part))) continue;
        execute(psprintf("DROP %s %s %s", get_rel_relkind(part) == RELKIND_VIEW ? "VIEW" : "TABLE",
                         sql_name(part), manner));
      }
    });
  });
  fcinfo->isnull = false;
  PG_RETURN_VOID();
}

}  // namespace hll::pg
