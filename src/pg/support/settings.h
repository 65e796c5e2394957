// The hll.* settings. They are real ones, so that parallel workers see the leader's values.
#pragma once

#include "pg/support/parameters.h"

extern "C" {
#include "utils/guc.h"
#include "utils/plancache.h"
}

namespace hll::pg {

void define_settings();

// A boolean setting that prepared statements follow.
template <bool* kVariable>
void define_planner_switch(const char* name, const char* description) {
  const auto replan = [](bool value, void* /*extra*/) {
    if (value != *kVariable) ResetPlanCache();
  };
  DefineCustomBoolVariable(name, description, nullptr, kVariable, *kVariable, PGC_USERSET,
                           GUC_EXPLAIN, nullptr, replan, nullptr);
}

// The setting hll.max_sparse.
extern int format1_max_sparse;

}  // namespace hll::pg
