// Chooses among the roll-ups for one level of a statement, and offers the planner a path that reads
// the cheapest.
#pragma once

#include "pg/routing/level.h"

namespace hll::pg {

struct Rollup;

// A level that reads the studied table, with all that it takes to try other roll-ups for it later.
struct StudiedLevel {
  Level level;
  int table;             // Its position in the range table.
  const char* obstacle;  // Null, or why no roll-up can serve the level.
  bool has_lost_guards;
  double events;  // How many are likely to meet the level's conditions on that table.
  Cost plain_cost;
  // The roll-up of any of its tables that serves it already, or null, and the cost with that.
  const Rollup* rollup;
  Cost routed_cost;
};

// What the levels of one statement are told, and what they find.
struct StatementRouting {
  // The plan is for any values of the statement's parameters, and some values have been routed.
  bool may_get_wide_range;
  // Fences that had conditions have been opened, so the planner may have reordered those.
  bool has_lost_guards;
  bool wants_reasons;
  bool is_study;

  bool has_routed;
  // What the plan may really cost, if a range between parameters is wide and it is not routed.
  Cost cost_of_wide_range;
  bool needs_guards;      // Some level has a condition that could fail.
  List* reasons;          // Strings that say why roll-ups were passed over.
  const char* why_apart;  // Why some studied events do not reach the level that summarizes them.
  List* studied_levels;
};

// For a level's grouped or distinct relation, once that has the planner's own paths. `keys` are its
// SortGroupClauses.
void route_level(PlannerInfo* root, const RelOptInfo* input, RelOptInfo* summary, const List* keys,
                 StatementRouting* statement);

// For every level, at its end. In one without such a relation, it finds reasons and what could
// fail.
void inspect_level(PlannerInfo* root, StatementRouting* statement);

}  // namespace hll::pg
