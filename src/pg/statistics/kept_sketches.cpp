#include <algorithm>

#include "pg/statistics/kept_sketches.h"
#include "pg/support/roles.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
#include "utils/pg_lsn.h"
#include "utils/rel.h"
#include "utils/varlena.h"
}

namespace hll::pg {
namespace {

struct Field {
  const char* name;
  Oid type;
};

// The sketch is a bytea, so that the table does not stand in the way of DROP EXTENSION.
constexpr Field kFields[] = {{"relation", OIDOID}, {"attnum", INT2OID},    {"identity", TEXTOID},
                             {"lsn", PG_LSNOID},   {"row_count", INT8OID}, {"sketch", BYTEAOID}};

uint64 run(const char* statement, std::initializer_list<Argument> arguments = {}) {
  uint64 rows = 0;
  with_system_search_path([&] { rows = execute(statement, arguments); });
  return rows;
}

// Unlogged, since it can be rebuilt, and its OIDs and LSNs mean nothing to a replica.
Oid create_table(const RangeVar* name) {
  const Oid schema = RangeVarGetCreationNamespace(name);
  StringInfo fields = makeStringInfo();
  for (const Field& field : kFields) {
    appendStringInfo(fields, "%s %s NOT NULL, ", field.name, format_type_be_qualified(field.type));
  }
  run(psprintf("CREATE %s TABLE %s (%s PRIMARY KEY (relation, attnum))",
               isTempNamespace(schema) ? "TEMP" : "UNLOGGED",
               quote_qualified_identifier(get_namespace_name(schema), name->relname),
               fields->data));
  const Oid table = get_relname_relid(name->relname, schema);
  run(psprintf("COMMENT ON TABLE %s IS 'sketches kept by hll_analyze; safe to drop'",
               sql_name(table)));
  // Sketches reveal their members.
  with_system_search_path([&] { make_private(table); });
  return table;
}

void check_table(Oid table) {
  Relation relation = relation_open(table, AccessShareLock);
  TupleDesc shape = RelationGetDescr(relation);
  bool fits = relation->rd_rel->relkind == RELKIND_RELATION && shape->natts == lengthof(kFields);
  for (int i = 0; fits && i < shape->natts; ++i) {
    const FormData_pg_attribute* column = TupleDescAttr(shape, i);
    fits = column->atttypid == kFields[i].type && column->attnotnull &&
           strcmp(NameStr(column->attname), kFields[i].name) == 0;
  }
  if (!fits) {
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("\"%s\" is not a table that hll_analyze made", get_rel_name(table)),
            errhint("Give keep_in a name that is not in use, and the table will be created."));
  }
  // Its owner could read the sketches, plant others, and run triggers as the caller.
  if (relation->rd_rel->relowner != GetUserId()) {
    ereport(
        ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
        errmsg("table \"%s\" belongs to role \"%s\"", get_rel_name(table),
               GetUserNameFromId(relation->rd_rel->relowner, false)),
        errhint("Each role keeps its sketches in a table of its own. Give keep_in another name."));
  }
  relation_close(relation, NoLock);
}

}  // namespace

KeptSketches::KeptSketches(text* name) {
  const RangeVar* parsed = makeRangeVarFromNameList(textToQualifiedNameList(name));
  Oid table = RangeVarGetRelid(parsed, AccessShareLock, true);
  if (!OidIsValid(table)) table = create_table(parsed);
  check_table(table);
  name_ = sql_name(table);
  run(
      psprintf("DELETE FROM ONLY %s kept WHERE NOT EXISTS (SELECT FROM pg_attribute "
               "WHERE attrelid = kept.relation AND attnum = kept.attnum AND NOT attisdropped)",
               name_));
}

bool KeptSketches::find(Oid table, AttrNumber column, Entry* entry) const {
  if (run(psprintf("SELECT identity, lsn, row_count, sketch FROM ONLY %s "
                   "WHERE relation = $1 AND attnum = $2",
                   name_),
          {oid_argument(table), {INT2OID, Int16GetDatum(column)}}) != 1) {
    return false;
  }
  *entry = {TextDatumGetCString(result_field(0, 0)), DatumGetLSN(result_field(0, 1)),
            DatumGetInt64(result_field(0, 2)),
            PointerGetDatum(PG_DETOAST_DATUM_COPY(result_field(0, 3)))};
  SPI_freetuptable(SPI_tuptable);
  return true;
}

void KeptSketches::store(Oid table, AttrNumber column, const Entry& entry) const {
  run(psprintf("INSERT INTO %s VALUES ($1, $2, $3, $4, $5, $6)", name_),
      {oid_argument(table),
       {INT2OID, Int16GetDatum(column)},
       {TEXTOID, CStringGetTextDatum(entry.identity)},
       {PG_LSNOID, LSNGetDatum(entry.mark)},
       {INT8OID, Int64GetDatum(entry.rows)},
       {BYTEAOID, entry.sketch}});
}

void KeptSketches::forget(Oid table, AttrNumber column) const {
  run(psprintf("DELETE FROM ONLY %s WHERE relation = $1 AND attnum = $2", name_),
      {oid_argument(table), {INT2OID, Int16GetDatum(column)}});
}

}  // namespace hll::pg
