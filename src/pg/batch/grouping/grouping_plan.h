// What is to be grouped and computed, as expression trees.
#pragma once

#include "pg/support/nodes.h"

namespace hll::pg {

// One fewer than a KeyTable takes, since derived sets add one.
constexpr int kMostKeys = 30;

// A result row has the keys, aggregates, carried columns and GROUPING() calls, in that order.
struct GroupingPlan {
  List* conditions;  // Which rows count. A planned query has left these to its scan.
  List* keys;
  List* equalities;  // An operator for each key.
  List* aggregates;
  List* carried;      // Columns that are not keys, but that the keys determine.
  List* sets;         // For each grouping set, a mask of its keys. Empty for a plain GROUP BY.
  List* groupings;    // For each GROUPING() call, the positions of its keys.
  bool has_group_by;  // If so, no rows give no group, even if the planner has dropped every key.
  bool is_order_sensitive;

  // For an aggregate that the planner has not seen.
  void add_aggregate(Aggref* unplanned);

  bool has_exact_count() const;
  // If so, its results are merged again, and it gives its groups before a set can grow too large.
  bool may_split_groups() const;

  // The same plan for batches whose columns are these expressions: its Vars then number those
  // columns. False if they lack something, or batches cannot compute the rest from them.
  bool bind_to_columns(const List* columns, GroupingPlan* bound) const;

  // For each set, the number of the set that its groups are made from. A set that no other one
  // contains is made from the rows, and has its own number. So is every set if there is an exact
  // count, whose state may be in files that can be read only once.
  List* source_sets() const;

  // As a node that PostgreSQL can copy, and send to workers.
  List* packed() const;
  static GroupingPlan unpacked(const List* packed);
};

}  // namespace hll::pg
