// A roll-up answers queries on its source, so its three tables must not be a way around the
// source's rights. Triggers keep out all writes but the extension's, a restore's and replication's.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "utils/relcache.h"
}

namespace hll::pg {

// InvalidOid until ALTER EXTENSION has brought it.
Oid guard_function();
bool is_guard_function(Oid function);

// The guard triggers of some tables, as the catalog has them now.
struct Guards {
  int count = 0;
  bool are_intact = true;  // Each table has both, and they fire in every connection.
  // Of their catalog rows, which change even if a trigger is disabled and enabled again.
  uint64 versions = 0;

  void add_those_of(Oid table);
};

// Creates those that the table lacks, and makes all fire. It needs SPI, as the table's owner.
void install_guards(Oid table);

}  // namespace hll::pg
