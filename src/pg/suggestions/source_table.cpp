#include "pg/suggestions/source_table.h"
#include "pg/rollup/catalog/rollup.h"
#include "pg/routing/costs.h"
#include "pg/statistics/table.h"
#include "pg/support/neighbours.h"
#include "pg/support/table_sizes.h"

extern "C" {
#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
}

namespace hll::pg {
namespace {

void require_plain_table(Oid id) {
  Relation relation = try_relation_open(id, AccessShareLock);
  if (relation == nullptr) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
            errmsg("relation with OID %u does not exist", id));
  }
  const char kind = relation->rd_rel->relkind;
  if ((kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) ||
      relation->rd_rel->relpersistence == RELPERSISTENCE_TEMP) {
    ereport(
        ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
        errmsg("\"%s\" is not an ordinary or partitioned table", RelationGetRelationName(relation)),
        errhint("Name the table that holds the events. The queries may read it through views."));
  }
  relation_close(relation, NoLock);
}

void require_all_rows(Oid id) {
  if (pg_class_aclcheck(id, GetUserId(), ACL_SELECT) != ACLCHECK_OK) {
    aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(id));
  }
  if (sees_all_rows(id)) return;
  ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
          errmsg("row-level security hides rows of \"%s\"", get_rel_name(id)),
          errdetail("A roll-up has all rows, so its size cannot be told from the visible ones."),
          errhint("Use a role that bypasses the table's policies, such as its owner."));
}

}  // namespace

SourceTable SourceTable::open(Oid id) {
  require_plain_table(id);
  require_all_rows(id);
  SourceTable source{id, 0, 0};
  foreach_oid (table, find_all_inheritors(id, AccessShareLock, nullptr)) {
    if (is_remote(table)) {
      ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
              errmsg("the rows of \"%s\" are on other servers", get_rel_name(table)),
              errdetail("Queries on such a table are not answered from roll-ups."),
              errhint("Create a polled roll-up, and query that by its name."));
    }
    if (get_rel_relkind(table) == RELKIND_RELATION) source.rows += TableSize::of(table).rows;
  }
  source.bytes = static_cast<double>(bytes_with_children(id));
  return source;
}

}  // namespace hll::pg
