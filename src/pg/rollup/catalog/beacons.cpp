#include "pg/rollup/catalog/beacons.h"
#include "pg/support/catalog.h"
#include "pg/support/catalog_scan.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_statistic_ext.h"
#include "commands/defrem.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace hll::pg {
namespace {

constexpr const char* kBeaconName = "hll_rollup_beacon";

// The planner simplifies the expressions of a table's statistics, and so calls this function's
// support function. It must have a column, or it would be evaluated, which takes a right. For the
// same reason ANALYZE is told to skip it.
void create_beacon(const char* name, Oid schema, Oid table, AttrNumber column,
                   const char* description_sql) {
  const char* chosen = makeObjectName(name, nullptr, "rollup");
  for (int twin = 2;
       SearchSysCacheExists2(STATEXTNAMENSP, CStringGetDatum(chosen), ObjectIdGetDatum(schema));
       ++twin) {
    chosen = makeObjectName(name, "rollup", psprintf("%d", twin));
  }
  chosen = quote_qualified_identifier(get_namespace_name(schema), chosen);
  execute(psprintf("CREATE STATISTICS %s ON (%s(%s, %s IS NULL)) FROM %s", chosen,
                   own_name(kBeaconName), description_sql, sql_name_of_column(table, column),
                   sql_name(table)));
  execute(psprintf("ALTER STATISTICS %s SET STATISTICS 0", chosen));
}

bool needs_beacon(const Definition& definition) {
  return definition.source_columns != NIL && definition.has_local_rows();
}

}  // namespace

Beacons Beacons::among(const List* statistics, const Definition* definition, Oid description) {
  Beacons beacons{};
  if (definition == nullptr) return beacons;
  foreach_oid (each, statistics) {
    if (table_of_beacon(each) == definition->source) continue;
    beacons.copies = lappend_oid(beacons.copies, each);
  }
  beacons.is_missing = list_length(beacons.copies) == list_length(statistics) &&
                       needs_beacon(*definition) &&
                       object_aclcheck(NamespaceRelationId, get_rel_namespace(description),
                                       owner_of(description), ACL_CREATE) == ACLCHECK_OK;
  return beacons;
}

bool copies_beacon(Node* statement) {
  if (!IsA(statement, CreateStatsStmt)) return false;
  const List* expressions = castNode(CreateStatsStmt, statement)->exprs;
  return list_length(expressions) == 1 &&
         is_own_call(linitial_node(StatsElem, expressions)->expr, kBeaconName);
}

Oid table_of_beacon(Oid beacon) {
  HeapTuple entry = SearchSysCache1(STATEXTOID, ObjectIdGetDatum(beacon));
  if (entry == nullptr) return InvalidOid;
  const Oid table = form_of<FormData_pg_statistic_ext>(entry).stxrelid;
  ReleaseSysCache(entry);
  return table;
}

void drop_beacon(Oid beacon) {
  const ObjectAddress address{StatisticExtRelationId, beacon, 0};
  performDeletion(&address, DROP_RESTRICT, 0);
  CommandCounterIncrement();
}

void install_beacon(const char* name, const Definition& definition, Oid description) {
  if (!needs_beacon(definition)) return;
  create_beacon(name, get_rel_namespace(description), definition.source,
                linitial_node(Var, definition.source_columns)->varattno, regclass_sql(description));
}

// A part's beacon does not name the description, since it must stay when the roll-up is detached.
void install_beacon_on_part(Oid table) {
  create_beacon(get_rel_name(table), get_rel_namespace(table), table, 1, "NULL");
}

bool has_beacon(Oid table) {
  Relation relation = RelationIdGetRelation(table);
  const List* statistics = RelationGetStatExtList(relation);
  RelationClose(relation);
  bool found = false;
  foreach_oid (each, statistics) {
    for_each_catalog_row(DependRelationId, DependDependerIndexId, {StatisticExtRelationId, each},
                         [&](HeapTuple row) {
                           const auto& form = form_of<FormData_pg_depend>(row);
                           found |= form.refclassid == ProcedureRelationId &&
                                    is_own_function(form.refobjid, kBeaconName);
                         });
  }
  return found;
}

// (description, anything) Only ANALYZE calls it, for a beacon that 3.2 made.
HLL_FUNCTION(hll_rollup_beacon) {
  fcinfo->isnull = false;
  PG_RETURN_BOOL(true);
}

}  // namespace hll::pg
