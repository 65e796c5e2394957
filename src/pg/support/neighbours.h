// What this extension needs to know of Citus and TimescaleDB. It links with neither.
#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

bool has_citus();
// Whether Citus keeps the table's rows in shards.
bool is_distributed(Oid table);
// Whether its rows are on other servers, where no trigger of this one sees them change.
bool is_remote(Oid table);

// Whether it is one of TimescaleDB's time_bucket functions.
bool is_time_bucket(Oid function);

}  // namespace hll::pg
