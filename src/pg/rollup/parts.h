// The objects of a roll-up. All are ordinary ones of the user's, and they find each other through
// dependencies that any rename, dump or upgrade keeps.
//
//   view     what users read: the stored groups, with the pending ones merged in
//   stored   one row for each group
//   pending  the query's result over each statement's new rows; writers only append to it
//   query    the definition, as a view of the source; its last column names `pending`
//
// The source has a row trigger for each roll-up, which refers to `query`.
#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

struct RollupParts {
  Oid view;
  Oid stored;
  Oid pending;
  Oid query;  // Invalid once the source has been dropped.
  Oid owner;

  // For the roll-up in argument 0, which the caller must own. SPI must be connected.
  static RollupParts of_argument(FunctionCallInfo fcinfo);
};

// The view that users read, given the pending table.
Oid rollup_of_pending(Oid pending);

// A row trigger's WHEN clause is always true. It is there to name the query, in a way that follows
// renames and dumps.
Oid query_named_in(const char* condition);

}  // namespace hll::pg
