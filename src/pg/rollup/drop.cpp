// hll_drop_rollup.
#include "pg/rollup/parts.h"
#include "pg/rollup/sql_text.h"
#include "pg/support/catalog.h"
#include "pg/support/spi.h"

namespace hll::pg {
namespace {

Argument function_argument(const char* name) { return oid_argument(own_function(name, {})); }

void drop_row_trigger(Oid source, Oid query) {
  if (const char* trigger = row_trigger_of(source, query)) {
    execute(psprintf("DROP TRIGGER %s ON %s", quote_identifier(trigger), sql_name(source)));
  }
}

// Unless the source has a roll-up left.
void drop_shared_objects(Oid source) {
  if (execute("SELECT FROM pg_trigger WHERE tgrelid = $1 AND tgfoid = $2 AND tgparentid = 0",
              {oid_argument(source), function_argument("hll_rollup_row")}) > 0) {
    return;
  }
  for (const auto& [trigger, timing] : kStatementTriggers) {
    execute(
        psprintf("DROP TRIGGER IF EXISTS %s ON %s", quote_identifier(trigger), sql_name(source)));
  }
  execute(
      "SELECT string_agg(indexrelid::regclass::text, ', ') "
      "FROM pg_index JOIN pg_depend ON objid = indexrelid "
      "WHERE indrelid = $1 AND refobjid = $2 AND classid = 'pg_class'::regclass "
      "AND refclassid = 'pg_proc'::regclass AND pg_partition_root(indexrelid) = indexrelid",
      {oid_argument(source), function_argument("hll_rollup_guard")});
  if (const Datum guards = result_field(0, 0)) {
    execute(psprintf("DROP INDEX %s", TextDatumGetCString(guards)));
  }
}

// Once CASCADE has taken a roll-up's query, nothing says which table was its source. So these are
// all of the owner's that still have the shared objects, and no roll-up.
List* former_sources(Oid owner) {
  const uint64 count = execute(
      "SELECT c.oid FROM pg_class c JOIN pg_trigger ON tgrelid = c.oid "
      "WHERE relowner = $1 AND tgfoid IN ($2, $3) AND tgparentid = 0 "
      "GROUP BY 1 HAVING every(tgfoid = $2) ORDER BY 1",
      {oid_argument(owner), function_argument("hll_rollup_statement"),
       function_argument("hll_rollup_row")});
  List* tables = NIL;
  for (uint64 i = 0; i < count; ++i) {
    tables = lappend_oid(tables, DatumGetObjectId(result_field(i, 0)));
  }
  return tables;
}

}  // namespace

HLL_FUNCTION(hll_drop_rollup) {
  SPI_connect();
  const RollupParts parts = RollupParts::of_argument(fcinfo);
  with_plain_sql([&] {
    const bool has_query = OidIsValid(parts.query);
    const List* sources = has_query ? lappend_oid(NIL, Definition::of_view(parts.query).source)
                                    : former_sources(parts.owner);
    foreach_oid (source, sources) {
      // First, as writers do.
      execute(psprintf("LOCK TABLE %s", sql_name(source)));
      drop_row_trigger(source, parts.query);
      drop_shared_objects(source);
    }
    execute(psprintf("DROP VIEW %s", sql_name(parts.view)));
    if (has_query) execute(psprintf("DROP VIEW %s", sql_name(parts.query)));
    execute(psprintf("DROP TABLE %s, %s", sql_name(parts.stored), sql_name(parts.pending)));
  });
  SPI_finish();
  PG_RETURN_VOID();
}

}  // namespace hll::pg
