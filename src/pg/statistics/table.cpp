#include <algorithm>

#include "pg/statistics/table.h"

extern "C" {
#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/pg_database.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"
}

namespace hll::pg {

Oid table_argument(FunctionCallInfo fcinfo, int position) {
  if (PG_ARGISNULL(position)) {
    ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("relation must not be null"),
            errhint("Pass a table's name, such as 'events'."));
  }
  return PG_GETARG_OID(position);
}

Relation open_table(Oid table, LOCKMODE lock) {
  Relation relation = try_relation_open(table, lock);
  if (relation == nullptr) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
            errmsg("relation with OID %u does not exist", table));
  }
  const char kind = relation->rd_rel->relkind;
  if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE && kind != RELKIND_MATVIEW &&
      kind != RELKIND_FOREIGN_TABLE) {
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("\"%s\" is not a table or materialized view", RelationGetRelationName(relation)),
            errhint("The planner keeps statistics for the tables underneath; name one of those."));
  }
  return relation;
}

bool may_analyze(Relation table) {
  HeapTuple database = SearchSysCacheCopy1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));
  const Oid database_owner = reinterpret_cast<Form_pg_database>(GETSTRUCT(database))->datdba;
  if (!table->rd_rel->relisshared && has_privs_of_role(GetUserId(), database_owner)) return true;
#if PG_VERSION_NUM >= 170000
  return pg_class_aclcheck(RelationGetRelid(table), GetUserId(), ACL_MAINTAIN) == ACLCHECK_OK;
#else
  return has_privs_of_role(GetUserId(), table->rd_rel->relowner);
#endif
}

bool may_select(Oid table, const Columns& columns) {
  const auto granted = [&](const Column& column) {
    return pg_attribute_aclcheck(table, get_attnum(table, column.name), GetUserId(), ACL_SELECT) ==
           ACLCHECK_OK;
  };
  return pg_class_aclcheck(table, GetUserId(), ACL_SELECT) == ACLCHECK_OK ||
         (columns.count > 0 && std::all_of(columns.begin(), columns.end(), granted));
}

bool sees_all_rows(Oid table) { return check_enable_rls(table, InvalidOid, true) != RLS_ENABLED; }

}  // namespace hll::pg
