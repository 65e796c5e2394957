// What the steps of a route cost, in the planner's units.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "nodes/nodes.h"
#include "storage/block.h"
}

namespace hll::pg {

// Matching, surveying the roll-up and planning its read take about half a millisecond.
constexpr Cost kLeastRouteCost = 300;

// Grouping an event usually costs up to as much again as reading it.
constexpr double kWorkOfEvent = 2;

// A route that reads more of its events than this from the table gains less than the estimates err.
constexpr double kMostRawShare = 0.7;

struct TableSize {
  BlockNumber pages;
  double rows;

  static TableSize of(Oid id);
};

// Of reading and counting all rows of a source.
Cost cost_of_source(Oid source);
// Of finding so many of a table's rows through an index, if they lie together.
Cost cost_of_neighbouring_rows(Oid table, double rows);
// Of fetching and merging so many of a roll-up's rows.
Cost cost_of_merging(double rows);
// Of fetching and merging the exact sets of so many of a stored table's rows.
Cost cost_of_sets(Oid table, double rows);
// Of giving so many of their members one by one.
Cost cost_of_listing(double members);

}  // namespace hll::pg
