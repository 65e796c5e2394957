// Turns an aggregate of events into one of a roll-up's rows, with the very same result.
#pragma once

#include "pg/routing/translation.h"

namespace hll::pg {

// `output` is an aggregate, or one that is cast to a type modifier. It must see only the events
// that meet the conditions, and each row has some that do. Null if there is no way.
// With `is_only_probed`, the query only tests whether events exist, and aggregates other rows.
Expr* merge_for(Expr* output, List* conditions, bool is_only_probed, Translation* translation);

}  // namespace hll::pg
