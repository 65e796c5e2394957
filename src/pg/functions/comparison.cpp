// Sketches compare and hash as their plain bytes do. Nothing is validated, so that a damaged value
// can still be found.
#include "pg/support/datum.h"

namespace hll::pg {
namespace {

// Sorts and indexes do not reset their memory between calls, so this frees what it makes.
Datum on_plain_bytes(PGFunction function, FunctionCallInfo fcinfo, int sketches) {
  Datum arguments[2] = {0, PG_NARGS() > 1 ? PG_GETARG_DATUM(1) : 0};
  for (int i = 0; i < sketches; ++i) arguments[i] = plain_datum(PG_GETARG_DATUM(i));
  const Datum result = DirectFunctionCall2(function, arguments[0], arguments[1]);
  for (int i = 0; i < sketches; ++i) PG_FREE_IF_COPY(DatumGetPointer(arguments[i]), i);
  return result;
}

}  // namespace

HLL_FUNCTION(hll_eq) { return on_plain_bytes(byteaeq, fcinfo, 2); }
HLL_FUNCTION(hll_ne) { return on_plain_bytes(byteane, fcinfo, 2); }
HLL_FUNCTION(hll_lt) { return on_plain_bytes(bytealt, fcinfo, 2); }
HLL_FUNCTION(hll_le) { return on_plain_bytes(byteale, fcinfo, 2); }
HLL_FUNCTION(hll_ge) { return on_plain_bytes(byteage, fcinfo, 2); }
HLL_FUNCTION(hll_gt) { return on_plain_bytes(byteagt, fcinfo, 2); }
HLL_FUNCTION(hll_cmp) { return on_plain_bytes(byteacmp, fcinfo, 2); }
HLL_FUNCTION(hll_bucket) { return on_plain_bytes(hashvarlena, fcinfo, 1); }
HLL_FUNCTION(hll_bucket_extended) { return on_plain_bytes(hashvarlenaextended, fcinfo, 1); }

}  // namespace hll::pg
