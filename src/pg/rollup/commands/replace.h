// What or_replace does with a roll-up that exists.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

// Gives it that query and those options, unless it has them. Returns whether it has got a new
// query. Its description must be locked against other upkeep.
bool replace_rollup(const Rollup& rollup, const Definition& definition,
                    const RollupOptions& options);

}  // namespace hll::pg
