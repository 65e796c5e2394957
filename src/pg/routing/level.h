// One level of a statement that aggregates its rows, as the planner has left it: with WITH queries,
// views and subqueries taken in, constants folded, and outer conditions pushed down.
#pragma once

#include "pg/routing/placement.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace hll::pg {

struct Level {
  // A query of only the level's keys and aggregates, which can be planned again, one level further
  // down. The rest of the select list, and HAVING, are computed from its rows.
  Query* query;
  // What each of its columns is in the level's own terms.
  List* results;
  // Null if the query can stand for the level, and otherwise why not.
  const char* obstacle;

  // The numbers of the PARAM_EXEC parameters that come from a row of an outer query.
  Bitmapset* outer_parameters;
  // The numbers of the PARAM_EXEC parameters that are a subquery's result, which the query needs
  // for any row that reaches it. A subquery behind a CASE or OR may be there because it would fail.
  Bitmapset* unguarded_subqueries;

  // `outputs` are what the aggregation must give, and `keys` its SortGroupClauses.
  static Level of(PlannerInfo* root, const List* outputs, const List* keys);
};

// The numbers of the PARAM_EXEC parameters that come from a row of a query around `root`.
Bitmapset* outer_parameters_of(const PlannerInfo* root);

// Whether the node may leave some of its arguments unevaluated, as CASE does.
bool may_skip_arguments(const Node* node);

}  // namespace hll::pg
