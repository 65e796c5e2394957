#include "pg/planner/approximation_tables.h"
#include "pg/support/neighbours.h"
#include "pg/support/nodes.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_statistic.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace hll::pg {
namespace {

// Distinct values per row of a table, from which on a column makes tiny groups.
constexpr double kTinyGroupsShare = 0.3;

// A shard has its number at the end of its name, as in events_102008. Citus's own list of shards
// would not do, since a worker need not have a copy of it.
bool is_named_like_shard(Oid table) {
  const char* suffix = strrchr(get_rel_name(table), '_');
  return suffix != nullptr && suffix[1] != '\0' &&
         suffix[1 + strspn(suffix + 1, "0123456789")] == '\0';
}

bool is_nearly_unique_column(const RangeTblEntry* table, AttrNumber column) {
  HeapTuple statistics =
      SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(table->relid), Int16GetDatum(column),
                      BoolGetDatum(table->inh && has_subclass(table->relid)));
  if (statistics == nullptr) return false;
  // A negative figure is a share of the rows.
  const double share = -reinterpret_cast<Form_pg_statistic>(GETSTRUCT(statistics))->stadistinct;
  ReleaseSysCache(statistics);
  return share >= kTinyGroupsShare;
}

// Trusts only a plain column of the query's single table or view. The planner's own guess at the
// groups would not do: it takes date_trunc('day', ts) to have as many values as ts.
bool is_nearly_unique(const Query* query, const Node* key) {
  const List* sources = query->jointree->fromlist;
  if (list_length(sources) != 1 || !IsA(linitial(sources), RangeTblRef) || !IsA(key, Var)) {
    return false;
  }
  const auto* column = reinterpret_cast<const Var*>(key);
  if (column->varlevelsup != 0 || column->varattno <= 0) return false;
  const RangeTblEntry* table = rt_fetch(column->varno, query->rtable);
#if PG_VERSION_NUM >= 180000
  if (table->rtekind == RTE_GROUP) {
    return is_nearly_unique(query,
                            static_cast<Node*>(list_nth(table->groupexprs, column->varattno - 1)));
  }
#endif
  if (table->rtekind == RTE_RELATION) return is_nearly_unique_column(table, column->varattno);
  if (table->rtekind != RTE_SUBQUERY) return false;
  const Query* view = table->subquery;
  const TargetEntry* output = get_tle_by_resno(view->targetList, column->varattno);
  return output != nullptr && !view->hasTargetSRFs && is_nearly_unique(view, as_node(output->expr));
}

}  // namespace

bool involves_other_servers(Query* query) {
  bool found = false;
  walk_query(query, [&](Node* node) {
    if (!IsA(node, RangeTblEntry) || castNode(RangeTblEntry, node)->rtekind != RTE_RELATION) return;
    const RangeTblEntry* table = castNode(RangeTblEntry, node);
    found |= table->relkind == RELKIND_FOREIGN_TABLE ||
             (has_citus() && is_named_like_shard(table->relid) && !is_distributed(table->relid));
  });
  return found;
}

bool has_tiny_groups(const Query* query) {
  if (query->groupingSets != NIL) return false;
  foreach_ptr (SortGroupClause, key, query->groupClause) {
    if (is_nearly_unique(query, get_sortgroupclause_expr(key, query->targetList))) return true;
  }
  return false;
}

}  // namespace hll::pg
