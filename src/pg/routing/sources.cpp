#include "pg/routing/sources.h"
#include "pg/rollup/catalog/triggers.h"
#include "pg/routing/placement.h"
#include "pg/routing/reads.h"
#include "pg/routing/scan_paths.h"

extern "C" {
#include "catalog/pg_class.h"
#include "parser/parsetree.h"
}

namespace hll::pg {

List* rollups_on(const RangeTblEntry* entry) {
  const bool is_table =
      entry->rtekind == RTE_RELATION &&
      (entry->relkind == RELKIND_RELATION || entry->relkind == RELKIND_PARTITIONED_TABLE);
  return is_table ? descriptions_on(entry->relid) : NIL;
}

bool is_source(const RangeTblEntry* entry) {
  return (entry->rtekind == RTE_RELATION && entry->relid == studied_table) ||
         rollups_on(entry) != NIL;
}

List* sources_in(const PlannerInfo* root) {
  List* sources = NIL;
  foreach_ptr (Placement, table, placements_in(root->parse->jointree)) {
    const RangeTblEntry* entry = rt_fetch(table->position, root->parse->rtable);
    if (is_source(entry) && root->simple_rel_array[table->position] != nullptr &&
        strcmp(entry->eref->aliasname, kGapsAlias) != 0) {
      sources = lappend_int(sources, table->position);
    }
  }
  return sources == NIL || reads_rollup(root) ? NIL : sources;
}

bool has_grouping(const Query* level) {
  return level->hasAggs || level->groupClause != NIL || level->groupingSets != NIL ||
         level->havingQual != nullptr;
}

// The planner may have moved all of HAVING into WHERE.
bool has_only_distinct(const PlannerInfo* root) {
  const Query* level = root->parse;
  return level->distinctClause != NIL && !level->hasDistinctOn && !level->hasWindowFuncs &&
         !has_grouping(level) && !root->hasHavingQual;
}

}  // namespace hll::pg
