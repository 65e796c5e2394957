// Loading the library.
#include "pg/executor/planner.h"
#include "pg/support/settings.h"

extern "C" {
PG_MODULE_MAGIC;
PGDLLEXPORT void _PG_init(void);
}

void _PG_init(void) {
  hll::pg::define_settings();
  hll::pg::init_batching();
  EmitWarningsOnPlaceholders("hll");
}
