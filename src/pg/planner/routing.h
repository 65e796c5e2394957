// Answering queries on events from their roll-ups.
#pragma once

#include "pg/routing/router.h"

namespace hll::pg {

void init_routing();

// Plans a SELECT as if the table had a roll-up, and returns what routing has found.
StatementRouting study_statement(Query* statement, const char* text, Oid table);

}  // namespace hll::pg
