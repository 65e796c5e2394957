#include "pg/routing/reasons.h"
#include "pg/routing/sources.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
}

namespace hll::pg {
namespace {

// Why the planner has not taken in a level that does not summarize its rows.
const char* why_apart(const PlannerInfo* root) {
  const Query* level = root->parse;
  if (level->rowMarks != NIL) return "the statement locks rows";
  if (level->hasWindowFuncs) return "a window function reads each event";
  if (level->hasDistinctOn) return "DISTINCT ON picks single events";
  if (level->hasTargetSRFs) return "a function makes rows from each event; group the events first";
  if (contain_volatile_functions(
          as_node(lappend(list_copy(root->processed_tlist), level->jointree)))) {
    return "the query calls a volatile function, which must see each event";
  }
  if (level->limitCount != nullptr || level->limitOffset != nullptr) {
    return "the events pass a LIMIT or OFFSET first";
  }
  if (level->sortClause != NIL) return "the events are sorted first; leave out that ORDER BY";
  const Query* outer = root->parent_root->parse;
  if (outer->setOperations != nullptr) {
    return "the events come through UNION, INTERSECT or EXCEPT; aggregate each part by itself";
  }
  // The planner makes the plans of WITH queries before it looks at anything else.
  if (list_length(root->parent_root->cte_plan_ids) < list_length(outer->cteList)) {
    return "the events come through a WITH query that is materialized; aggregate them inside it";
  }
  return "the events come through a security barrier or a subquery that PostgreSQL keeps apart; "
         "aggregate them inside that";
}

}  // namespace

Node* reason_for(const char* rollup, const char* reason) {
  return as_node(makeString(psprintf("%s (%s)", rollup, reason)));
}

const char* why_events_stay_apart(const PlannerInfo* root) {
  bool is_summarized = false;
  for (const PlannerInfo* outer = root; outer != nullptr; outer = outer->parent_root) {
    // Any part of a statement may summarize one of its WITH queries.
    is_summarized |= summarizes(outer->parse) || (outer != root && outer->parse->cteList != NIL);
  }
  if (!is_summarized) return nullptr;
  foreach_ptr (AppendRelInfo, part, root->append_rel_list) {
    if (!OidIsValid(part->parent_reloid) &&
        is_source(rt_fetch(part->child_relid, root->parse->rtable))) {
      return "the events come through a UNION ALL; aggregate each part by itself";
    }
  }
  const bool is_tried = has_grouping(root->parse) || has_only_distinct(root);
  if (is_tried || sources_in(root) == NIL) return nullptr;
  return root->parent_root == nullptr ? "DISTINCT ON or a window function reads each event"
                                      : why_apart(root);
}

}  // namespace hll::pg
