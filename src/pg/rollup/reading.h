#pragma once

#include "pg/rollup/definition.h"

namespace hll::pg {

// The query of the view that users read.
const char* reading_sql(const Definition& definition, Oid stored, Oid pending);

}  // namespace hll::pg
