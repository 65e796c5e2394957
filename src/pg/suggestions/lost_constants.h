// pg_stat_statements puts a parameter in the place of each constant, even where SQL takes none, as
// in "interval $1", or where the constant decides which roll-up fits, as in "date_trunc($1, ts)".
#pragma once

namespace hll::pg {

// The statement with a likely constant, or a cast, in each such place.
const char* with_likely_constants(const char* statement);

}  // namespace hll::pg
