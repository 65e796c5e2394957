// A roll-up answers queries on its source, so its three tables must not be a way around the
// source's rights. Triggers keep out all writes but the extension's, a restore's and replication's.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "utils/reltrigger.h"
}

namespace hll::pg {

[[noreturn]] void reject_write(Oid table, const char* rollup_name);

// InvalidOid until ALTER EXTENSION has brought it.
Oid guard_function();

// Whether the trigger is like one of ours in all that could run other code or change a row.
bool is_guard(const Trigger& trigger);
// Whether the table has had guards. Only its owner can take away a trigger's name.
bool has_name_of_guard(const Trigger& trigger);

// The guard triggers of some tables, as the catalog has them now.
struct Guards {
  static constexpr int kOfEachTable = 2;

  int count = 0;
  bool are_intact = true;  // Each table has both, and they fire in every connection.
  // Of their catalog rows, which change even if a trigger is disabled and enabled again.
  uint64 versions = 0;

  void add_those_of(Oid table);
};

// Creates those that the table lacks, and makes all fire. It needs SPI, as the table's owner.
void install_guards(Oid table);

}  // namespace hll::pg
