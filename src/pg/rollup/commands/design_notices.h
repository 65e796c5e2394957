// What a new or changed roll-up's owner should know, because queries will not gain as expected.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

void tell_of_unusable_keys(const Rollup& rollup);
// For one that has just been filled.
void tell_if_large(const Rollup& rollup);

}  // namespace hll::pg
