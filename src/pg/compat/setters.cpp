// postgresql-hll's setters, which here change ordinary settings.
#include "pg/support/datum.h"
#include "pg/support/settings.h"

extern "C" {
#include "utils/guc.h"
}

namespace hll::pg {
namespace {

void set(const char* name, int value) {
  SetConfigOption(name, psprintf("%d", value), PGC_USERSET, PGC_S_SESSION);
}

}  // namespace

// Sets the four format 1 defaults, and returns their old values.
HLL_FUNCTION(hll_set_defaults) {
  const Format1Options old = format1_defaults;
  const Format1Options wanted = options_of(format1_arguments(fcinfo, 0));
  set("hll.default_log2m", wanted.log2m);
  set("hll.default_regwidth", wanted.regwidth);
  set("hll.default_expthresh", wanted.expthresh);
  set("hll.default_sparseon", wanted.sparseon);
  return result_row(fcinfo, {Int32GetDatum(old.log2m), Int32GetDatum(old.regwidth),
                             Int64GetDatum(old.expthresh), Int32GetDatum(old.sparseon)});
}

// Sets hll.max_sparse, and returns its old value.
HLL_FUNCTION(hll_set_max_sparse) {
  const int old = format1_max_sparse;
  set("hll.max_sparse", PG_GETARG_INT32(0));
  PG_RETURN_INT32(old);
}

// Accepts the one version that postgresql-hll has.
HLL_FUNCTION(hll_set_output_version) {
  if (PG_GETARG_INT32(0) != 1) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("output version must be 1, not %d", PG_GETARG_INT32(0)),
            errhint("A sketch keeps the format it was built in. Use hll_agg to build format 2."));
  }
  PG_RETURN_INT32(1);
}

}  // namespace hll::pg
