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

// The query on the gaps is parsed, planned and started for each execution.
constexpr Cost kLeastGapCost = 300;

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
// The same for sets that take so many pages.
Cost cost_of_set_pages(double pages);
// Of giving so many members of sets one by one.
Cost cost_of_listing(double members);

// Of reading that share of a level's events from the table.
Cost cost_of_raw_share(double share, Cost plain_cost, Cost source_cost);

// The planner takes a range between two parameters for a two-hundredth of the table. This is what a
// cost or a number of rows may really come to, given that of the whole table.
double with_wide_range(double planned, double of_whole_table);

}  // namespace hll::pg
