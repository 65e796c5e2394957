#include "pg/support/old_catalog.h"
#include "pg/support/pg.h"

namespace hll::pg {

void reject_old_catalog(const char* function) {
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("%s needs the extension to be updated", function),
          errhint("Run ALTER EXTENSION hll UPDATE."));
}

// 3.0's event trigger calls this at every DROP, also those of the update that removes it, and
// pg_upgrade looks for it.
HLL_FUNCTION(hll_forget_dropped) {
  fcinfo->isnull = false;
  PG_RETURN_VOID();
}

}  // namespace hll::pg
