// Finding thousands of leaves takes far longer than reading a day of a roll-up. So a connection
// keeps the list for as long as it can prove that a snapshot would show the same.
#pragma once

#include "pg/rollup/source/leaves.h"

namespace hll::pg {

// As leaves_of(). The list must not be changed, and lasts as long as the transaction.
const List* cached_leaves_of(const Rollup& rollup, Snapshot snapshot);

}  // namespace hll::pg
