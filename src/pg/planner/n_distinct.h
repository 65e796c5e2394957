// A column's n_distinct and n_distinct_inherited options, and the statistics that they override.
//
// PostgreSQL keeps an option's text as it was written. Ours end in "e000", which does not change
// the number. That alone tells them from values set by hand, through any rename, dump or restore.
#pragma once

#include "pg/planner/table.h"

namespace hll::pg {

// One of a column's two figures: for the table alone, or with its children.
struct NDistinct {
  Oid table;
  const char* column;
  bool inherited;

  // PostgreSQL's encoding: a count, or minus the share of rows. 0 means no figure.
  static double encode(double distinct, double rows);

  const char* option_name() const { return inherited ? "n_distinct_inherited" : "n_distinct"; }
  // The option's text, or null.
  const char* option() const;
  bool set_by_hand() const;

  // Appends the ALTER TABLE action that stores `value`, or removes it for 0, if one is needed.
  void append_change(StringInfo actions, double value) const;

  // What the planner believes now, for a table of this many rows.
  double planner_estimate(double rows) const;

  // Whether ANALYZE has yet to make this column's statistics.
  bool awaits_analyze() const;

  // Puts `value` into existing statistics, as the next ANALYZE would.
  void update_statistics(double value) const;
};

// Runs the actions, if there are any.
void alter_table(Oid table, StringInfo actions);

}  // namespace hll::pg
