// Changing a roll-up's query or options.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

struct Alteration {
  const Definition* definition;  // Null to keep the query.
  RollupOptions options;
  // Which of them may differ from the roll-up's.
  bool sets_follow;
  bool sets_expire;
  bool sets_history;

  bool sets_rules_of_history() const { return sets_follow || sets_expire || sets_history; }
};

// Its description must be locked against other upkeep.
void alter_rollup(const Rollup& rollup, const Alteration& alteration);

}  // namespace hll::pg
