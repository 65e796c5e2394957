// What this extension needs to know of Citus and TimescaleDB. It links with neither.
#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

bool has_citus();
// Whether Citus keeps the table's rows in shards.
bool is_distributed(Oid table);
// Whether Citus stores it by columns.
bool is_columnar(Oid table);
// Whether its rows are on other servers, where no trigger of this one sees them change.
bool is_remote(Oid table);

bool has_timescaledb();
// The ids of TimescaleDB's compressed chunks, as the active snapshot sees them, in order. SPI must
// be connected.
List* compressed_chunk_ids();
// Turns on, for now, the settings without which a query would leave out those chunks' rows.
void read_compressed_chunks();

// Whether it is one of TimescaleDB's time_bucket functions.
bool is_time_bucket(Oid function);

}  // namespace hll::pg
