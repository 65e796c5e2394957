// Turns an aggregate of events into one of a roll-up's rows, with the very same result.
#pragma once

#include "pg/routing/translation.h"

namespace hll::pg {

// `output` is an aggregate, or one that is cast to a type modifier. It must see only the events
// that meet the conditions, and each row has some that do. Null if there is no way.
Expr* merge_for(Expr* output, List* conditions, Translation* translation);

}  // namespace hll::pg
