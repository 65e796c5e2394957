// What a suggested roll-up may compute. It does so for each new row, also for those that the query
// would skip, and an error there would fail the row's INSERT.
#pragma once

#include "pg/support/nodes.h"

namespace hll::pg {

// Whether an expression of a table's columns is immutable, and known never to fail.
bool is_safe_for_every_row(Node* expression);

}  // namespace hll::pg
