// Loading the library.
#include "pg/planner/approximation.h"
#include "pg/planner/batch_paths.h"
#include "pg/planner/citus.h"
#include "pg/planner/rollup_views.h"
#include "pg/planner/routing.h"
#include "pg/rollup/capture/erasure.h"
#include "pg/rollup/capture/open_captures.h"
#include "pg/rollup/catalog/ddl_hook.h"
#include "pg/rollup/catalog/part_security.h"
#include "pg/support/settings.h"

extern "C" {
PG_MODULE_MAGIC;
PGDLLEXPORT void _PG_init(void);
}

void _PG_init(void) {
  hll::pg::define_settings();
  hll::pg::init_batching();
  // The approximation comes first in planning, so its hook is installed later.
  hll::pg::init_routing();
  hll::pg::init_citus();
  hll::pg::init_approximation();
  hll::pg::init_rollup_views();
  hll::pg::init_part_security();
  hll::pg::init_ddl_hook();
  hll::pg::init_captures();
  hll::pg::init_erasures();
  EmitWarningsOnPlaceholders("hll");
}
