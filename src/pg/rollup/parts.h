// The objects of a roll-up. All are ordinary ones of the user's, and they find each other through
// dependencies that any rename, dump or upgrade keeps.
//
//   view     what users read: the stored groups, with the pending ones merged in
//   stored   one row for each group
//   pending  the query's result over each statement's new rows; writers only append to it
//   query    the definition, as a view of the source; its last column names `pending`
//
// The source has a row trigger for each roll-up, which refers to `view` and `query`.
#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

// All of a source's roll-ups share these. They fire in the order of their names, and a user's own
// should find the roll-up current.
inline constexpr const char* kStatementTriggers[][2] = {{"0_hll_rollups_begin", "BEFORE"},
                                                        {"0_hll_rollups_flush", "AFTER"}};

struct RollupParts {
  Oid view;
  Oid stored;
  Oid pending;
  Oid query;  // Invalid once the source has been dropped.
  Oid owner;

  // For the roll-up in argument 0, which the caller must own. SPI must be connected.
  static RollupParts of_argument(FunctionCallInfo fcinfo);
};

// The name of the row trigger that feeds this query, or null. SPI must be connected.
const char* row_trigger_of(Oid source, Oid query);

// A row trigger's WHEN clause is always true. It is there to name these, in a way that follows
// renames and dumps, and that keeps them from being dropped alone.
struct TriggerLink {
  Oid view;
  Oid query;

  static TriggerLink in(const char* condition);
};

}  // namespace hll::pg
