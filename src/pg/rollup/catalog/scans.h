// How many queries a roll-up has answered.
//
// The number is one of PostgreSQL's cumulative statistics, so it needs no preloading and no write,
// and counts on a standby too. It is the state table's count of rows fetched through an index,
// which nothing else raises, since that table has no index.
#pragma once

#include "pg/rollup/catalog/description.h"

namespace hll::pg {

void count_scan(const Description& description);
// With those that this connection has yet to report.
int64 scans_of(const Description& description);

}  // namespace hll::pg
