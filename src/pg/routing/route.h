// How one query reads one roll-up in the place of its source. README.md in this folder explains it.
#pragma once

#include "pg/support/nodes.h"

namespace hll::pg {

// In `columns`: the time of a group's earliest event.
constexpr int kTimeColumn = -1;

// Its expressions are of the source's columns, with varno 1. Their parameters are numbered, and
// stand for values that are known only when the query runs.
struct Route {
  Oid description;
  int64 meaning;  // The roll-up's, when this was planned.
  Oid source;
  bool has_children;
  Var* time;  // Null without a time key.

  // For each of the scan's columns: its index in the roll-up's shape, and what gives it from
  // events.
  List* columns;
  List* outputs;
  // The chains that must be constant over a group's events, and those of them that the events in a
  // gap must be grouped by.
  List* chains;
  List* gap_keys;

  // What every event that matters meets. Some of that bounds its time, and some can also be asked
  // of the stored table, with that table's Vars.
  List* conditions;
  List* bounds;
  List* group_conditions;

  bool is_restricted;  // By row-level security.
  double rows;
  double cost;
  double cost_without;  // If reading the roll-up or the gaps costs more, the table is read alone.
  List* passed_over;    // Strings that say why other roll-ups were not taken.

  List* packed() const;
  static Route unpacked(const List* list);

  // A copy with these constants for its parameters.
  Route with_values(const List* values) const;
};

}  // namespace hll::pg
