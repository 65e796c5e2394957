// Which levels of a statement read a roll-up's source, and whether they summarize it.
#pragma once

#include "pg/support/nodes.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace hll::pg {

// The descriptions of the entry's roll-ups.
List* rollups_on(const RangeTblEntry* entry);

// While hll_suggest_rollups plans a query, its table counts as a source even without a roll-up.
inline Oid studied_table = InvalidOid;
bool is_source(const RangeTblEntry* entry);

// The positions of the level's sources. A level that reads a roll-up has none.
List* sources_in(const PlannerInfo* root);

// By aggregates, GROUP BY or HAVING.
bool has_grouping(const Query* level);
inline bool summarizes(const Query* level) {
  return has_grouping(level) || level->distinctClause != NIL;
}
// Whether the level summarizes its rows by a plain DISTINCT alone.
bool has_only_distinct(const PlannerInfo* root);

}  // namespace hll::pg
