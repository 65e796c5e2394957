#include "pg/rollup/catalog/release_3_2_tables.h"
#include "pg/rollup/catalog/state_columns.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace hll::pg {

void add_columns_of_3_3(const Rollup& rollup) {
  Description parts = rollup.description;
  const auto add = [](Oid table, const char* column) {
    execute(psprintf("ALTER TABLE %s ADD %s", sql_name(table), column));
  };
  for (const Oid table : {parts.stored, parts.pending}) {
    for (int i = kBookkeepingWidthOf32; i < kBookkeepingWidth; ++i) {
      const char* name = psprintf("hll_%s", kBookkeeping[i].name);
      while (get_attnum(table, name) != InvalidAttrNumber) name = psprintf("%s_", name);
      add(table, psprintf("%s %s", name, format_type_be(kBookkeeping[i].type)));
    }
  }
  for (int i = kStateWidthOf32; i < kStateWidth; ++i) add(parts.state, state_column_sql(i));
  parts.has_3_2_tables = false;
  execute(psprintf("CREATE OR REPLACE VIEW %s AS %s", sql_name(parts.id), parts.sql()));
}

}  // namespace hll::pg
