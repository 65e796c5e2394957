#include "pg/batch/grouping/aggregate_catalog.h"

extern "C" {
#include "access/htup_details.h"
#include "utils/syscache.h"
}

namespace hll::pg {

AggregateEntry AggregateEntry::of(Oid aggregate) {
  HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate));
  if (tuple == nullptr) elog(ERROR, "cache lookup failed for aggregate %u", aggregate);
  const auto* form = reinterpret_cast<Form_pg_aggregate>(GETSTRUCT(tuple));
  bool starts_null = false;
  const Datum initial =
      SysCacheGetAttr(AGGFNOID, tuple, Anum_pg_aggregate_agginitval, &starts_null);
  const AggregateEntry entry{form->aggtranstype,
                             form->aggtransfn,
                             form->aggfinalfn,
                             form->aggcombinefn,
                             form->aggserialfn,
                             form->aggdeserialfn,
                             form->aggkind == AGGKIND_NORMAL && !form->aggfinalextra &&
                                 form->aggfinalmodify == AGGMODIFY_READ_ONLY,
                             starts_null ? nullptr : TextDatumGetCString(initial)};
  ReleaseSysCache(tuple);
  return entry;
}

}  // namespace hll::pg
