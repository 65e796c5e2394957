// Chooses among the roll-ups for one level of a statement, and offers the planner a path that reads
// the cheapest.
#pragma once

#include "pg/support/nodes.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace hll::pg {

// What the levels of one statement are told, and what they find.
struct StatementRouting {
  // The plan is for any values of the statement's parameters, and some values have been routed.
  bool may_get_wide_range;
  // Fences that had conditions have been opened, so the planner may have reordered those.
  bool has_lost_guards;
  bool wants_reasons;

  bool has_routed;
  // What the plan may really cost, if a range between parameters is wide and it is not routed.
  Cost cost_of_wide_range;
  bool needs_guards;  // Some level has a condition that could fail.
  List* reasons;      // Strings that say why roll-ups were passed over.
};

// For a level's grouped or distinct relation, once that has the planner's own paths. `keys` are its
// SortGroupClauses.
void route_level(PlannerInfo* root, RelOptInfo* summary, const List* keys,
                 StatementRouting* statement);

// For every level, at its end. In one without such a relation, it finds reasons and what could
// fail.
void inspect_level(PlannerInfo* root, StatementRouting* statement);

}  // namespace hll::pg
