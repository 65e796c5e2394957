#include <algorithm>

#include "pg/planner/table.h"
#include "pg/value_hasher.h"

extern "C" {
#include "access/relation.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/tuplestore.h"
}

namespace hll::pg {
namespace {

Column column_at(Relation table, int index) {
  const FormData_pg_attribute* column = TupleDescAttr(RelationGetDescr(table), index);
  return {pstrdup(NameStr(column->attname)),
          ValueHasher::supports(column->atttypid, column->attcollation)};
}

int index_of_column(Relation table, Datum name, bool is_null) {
  const char* spelled = is_null ? nullptr : TextDatumGetCString(name);
  const int number = is_null ? 0 : get_attnum(RelationGetRelid(table), spelled);
  if (number > 0) return number - 1;
  ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
          errmsg("column %s of relation \"%s\" does not exist",
                 is_null ? "NULL" : psprintf("\"%s\"", spelled), RelationGetRelationName(table)),
          errhint("Give each name as it is stored, without quotes. NULL in place of the array "
                  "means all columns."));
}

}  // namespace

Columns Columns::of(Oid table, ArrayType* names) {
  Relation relation = open_table(table, AccessShareLock);
  TupleDesc shape = RelationGetDescr(relation);
  Columns columns{allocate_zeroed<Column>(shape->natts), 0};
  auto* taken = allocate_zeroed<bool>(shape->natts);
  const auto take = [&](int index) {
    if (taken[index] || TupleDescAttr(shape, index)->attisdropped) return;
    taken[index] = true;
    columns.items[columns.count++] = column_at(relation, index);
  };
  if (names == nullptr) {
    for (int i = 0; i < shape->natts; ++i) take(i);
  } else {
    ArrayIterator iterator = array_create_iterator(names, 0, nullptr);
    Datum name = 0;
    bool is_null = false;
    while (array_iterate(iterator, &name, &is_null)) {
      CHECK_FOR_INTERRUPTS();
      take(index_of_column(relation, name, is_null));
    }
  }
  relation_close(relation, NoLock);
  return columns;
}

Columns Columns::only_hashable() const {
  auto* kept = allocate_zeroed<Column>(count);
  const Column* last = std::copy_if(begin(), end(), kept, [](Column c) { return c.hashable; });
  return {kept, static_cast<int>(last - kept)};
}

const char* Columns::as_sql() const {
  StringInfo list = makeStringInfo();
  for (const Column& column : *this) {
    appendStringInfo(list, "%s%s", list->len > 0 ? ", " : "", quote_identifier(column.name));
  }
  return list->data;
}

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

void require_all_rows(Oid table) {
  if (check_enable_rls(table, InvalidOid, true) != RLS_ENABLED) return;
  ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
          errmsg("row-level security hides rows of \"%s\"", get_rel_name(table)),
          errdetail("Statistics from the visible rows would be wrong for the table."),
          errhint("Use a role that bypasses the table's policies."));
}

const char* sql_name(Oid table) {
  return quote_qualified_identifier(get_namespace_name(get_rel_namespace(table)),
                                    get_rel_name(table));
}

void execute(const char* statement) {
  // SPI leaves its own context current, whichever was before.
  MemoryContext caller = CurrentMemoryContext;
  const int result = SPI_execute(statement, false, 0);
  if (result < 0) {
    elog(ERROR, "could not run \"%s\": %s", statement, SPI_result_code_string(result));
  }
  MemoryContextSwitchTo(caller);
}

Oid extension_schema(FunctionCallInfo fcinfo) { return get_func_namespace(fcinfo->flinfo->fn_oid); }

ResultRows::ResultRows(FunctionCallInfo fcinfo)
    : result_(reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo)) {
  if (result_ == nullptr || (result_->allowedModes & SFRM_Materialize) == 0) {
    elog(ERROR, "set-valued function called in context that cannot accept a set");
  }
  MemoryContext caller = MemoryContextSwitchTo(result_->econtext->ecxt_per_query_memory);
  get_call_result_type(fcinfo, nullptr, &result_->setDesc);
  result_->returnMode = SFRM_Materialize;
  result_->setResult = tuplestore_begin_heap(true, false, work_mem);
  MemoryContextSwitchTo(caller);
}

void ResultRows::add(std::initializer_list<NullableDatum> fields) {
  auto* values = allocate_zeroed<Datum>(fields.size());
  auto* nulls = allocate_zeroed<bool>(fields.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    values[i] = fields.begin()[i].value;
    nulls[i] = fields.begin()[i].isnull;
  }
  tuplestore_putvalues(result_->setResult, result_->setDesc, values, nulls);
}

}  // namespace hll::pg
