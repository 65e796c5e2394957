#include "pg/rollup/source/source_locks.h"
#include "pg/support/neighbours.h"

extern "C" {
#include "storage/lmgr.h"
}

namespace hll::pg {
namespace {

// The planner locks only the partitions and chunks that it needs, but all inheritance children.
List* tables_with(const TimeSet& times, const Rollup& rollup, const Survey& survey) {
  const bool locks_all_children = !has_timescaledb();
  List* tables = lappend_oid(NIL, rollup.source);
  foreach_ptr (SurveyedLeaf, each, survey.leaves) {
    if (!times.overlaps(each->bounds) && !(each->leaf.is_child && locks_all_children)) continue;
    for (const Leaf* level = &each->leaf; level != nullptr; level = level->parent) {
      tables = lappend_oid(tables, level->id);
    }
  }
  return tables;
}

}  // namespace

Oid try_locking_source(const Rollup& rollup, const Survey& survey, const TimeSet& times) {
  const List* tables = tables_with(times, rollup, survey);
  for (int i = 0; i < list_length(tables); ++i) {
    const Oid table = list_nth_oid(tables, i);
    if (ConditionalLockRelationOid(table, AccessShareLock)) continue;
    while (i > 0) UnlockRelationOid(list_nth_oid(tables, --i), AccessShareLock);
    return table;
  }
  return InvalidOid;
}

}  // namespace hll::pg
