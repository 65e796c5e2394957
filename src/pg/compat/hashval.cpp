// The type hll_hashval, which looks like bigint.
#include "pg/support/pg.h"

namespace hll::pg {

HLL_ALIAS(hll_hashval_in, int8in)
HLL_ALIAS(hll_hashval_out, int8out)
HLL_ALIAS(hll_hashval_eq, int8eq)
HLL_ALIAS(hll_hashval_ne, int8ne)
HLL_ALIAS(hll_hashval_int4, int48)

// A bigint taken as a ready hash.
HLL_FUNCTION(hll_hashval) { return PG_GETARG_DATUM(0); }

}  // namespace hll::pg
