// A column's n_distinct and n_distinct_inherited options, and the statistics that they override.
//
// PostgreSQL keeps an option's text as it was written. Our pins end in "e000", which does not
// change the number. That alone tells them from values set by hand, through any rename, dump or
// restore.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "utils/rel.h"
}

namespace hll::pg {

// How many rows ANALYZE reads of this table.
double sample_rows(Relation table);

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
  // The option as a number, or 0.
  double value() const;
  bool pinned() const;
  // 0 is the documented way to take an override back.
  bool set_by_hand() const { return !pinned() && value() != 0; }

  // Sets the option, or removes it for 0. Existing statistics get the same value.
  void pin(double value) const;

  // The planner reads the option only through statistics, which just ANALYZE can create.
  bool has_statistics() const;
  // False after SET STATISTICS 0.
  bool gets_statistics() const;

  // What the planner believes now, for a table of this many rows.
  double planner_estimate(double rows) const;
};

}  // namespace hll::pg
