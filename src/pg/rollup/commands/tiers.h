// A query that reads a roll-up is turned into one that reads that roll-up's source.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

struct UsersQuery {
  Definition* definition;
  const Rollup* finer;  // The roll-up that it reads, locked against upkeep. Null for a table.

  // By the caller's search path. Refuses what cannot be kept current.
  static UsersQuery of_text(const char* text);
};

}  // namespace hll::pg
