#include "pg/rollup/catalog/scans.h"

extern "C" {
#include "access/table.h"
#include "pgstat.h"
#include "utils/rel.h"
}

namespace hll::pg {

void count_scan(const Description& description) {
  Relation state = table_open(description.state, AccessShareLock);
  pgstat_count_heap_fetch(state);
  table_close(state, NoLock);
}

int64 scans_of(const Description& description) {
  const Datum state = ObjectIdGetDatum(description.state);
  return DatumGetInt64(DirectFunctionCall1(pg_stat_get_tuples_fetched, state)) +
         DatumGetInt64(DirectFunctionCall1(pg_stat_get_xact_tuples_fetched, state));
}

}  // namespace hll::pg
