// The rules of history, which docs/retention.md states under "The exact rules".
#pragma once

#include "pg/rollup/count/rules/period.h"

namespace hll::pg {

// Works out what each group of the period has lost and got back, whether the period is ambiguous,
// and each entry's weights. The verdict holds if the groups' claims do.
void judge(Period* period);

}  // namespace hll::pg
