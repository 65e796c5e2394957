// How one query reads one roll-up in the place of its source. README.md in this folder explains it.
#pragma once

#include "pg/support/nodes.h"

namespace hll::pg {

// Besides the shape's columns, the scan can give the times of a row's first and last events.
constexpr int kEarliestTimeColumn = -1;
constexpr int kLatestTimeColumn = -2;

// The first columns of a scan that lists a set's members.
enum ListingPosition : uint8_t { kMemberPosition, kValueCountPosition, kEventCountPosition };

// A parameter with the type of that value. They are numbered from 1.
Param* numbered_parameter(int number, Node* value);
// The route's parameter for an expression that only the executor can evaluate. `values` has those
// expressions in the order of their numbers, and gets this one unless it has it.
Param* parameter_for(Node* value, List** values);

// A copy of expressions with these values for the route's parameters.
List* with_values(const List* expressions, const List* values);

// Its expressions are of the source's columns, with varno 1, and of its parameters.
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
  // If it lists a set, how many members a stored row is likely to have, and otherwise 0. The output
  // for the set's column is then the value that the set was made from.
  double members_in_row;
  bool lists_members() const { return members_in_row > 0; }
  // Each must be constant over the events of a row that the scan gives.
  List* chains;

  // What every event that matters meets. Some of that bounds its time, and some can also be asked
  // of the stored table, with that table's Vars.
  List* conditions;
  List* bounds;
  List* group_conditions;
  // The plain plan may pass over some of those events without evaluating a chain or an output, as
  // behind a CASE, a FILTER or a join.
  bool may_skip_events;
  // The plain plan's joins cost less than reading the events, so they find just those that they
  // need.
  bool looks_up_events;

  double raw_share;     // Of the query's events, those that are likely to be read from the table.
  double source_cost;   // Of reading all rows of the source.
  double cost_without;  // If reading the roll-up or the gaps costs more, the table is read alone.
  List* passed_over;    // Strings that say why other roll-ups were not taken.

  List* packed() const;
  static Route unpacked(const List* list);

  // A copy with these values for its parameters.
  Route bound_to(const List* values) const;
};

}  // namespace hll::pg
