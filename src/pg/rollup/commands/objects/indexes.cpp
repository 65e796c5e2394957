#include "pg/rollup/commands/objects/indexes.h"
#include "pg/rollup/commands/objects/catalog_rows.h"
#include "pg/rollup/commands/objects/succession.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// The stamp makes each stored row unique, so a unique index that has it does no harm. Of the
// indexes that look like those of PartMaker, the oldest is taken to be its.
constexpr const char* kIndexesSql =
    "SELECT indexrelid::regclass::text AS name, pg_get_indexdef(indexrelid) AS definition, "
    "indisvalid, indisclustered, indisreplident, indisprimary, relname, conname, spcname, "
    "has_tablespace_privilege(s.oid, 'CREATE') AS may_use_tablespace, "
    "coalesce(obj_description(k.oid, 'pg_constraint'), obj_description(c.oid, 'pg_class')) "
    "AS comment, "
    "(SELECT string_agg(format('ALTER %s SET STATISTICS %s', attnum, attstattarget), ', ') "
    "FROM pg_attribute WHERE attrelid = c.oid AND attstattarget >= 0) AS statistics, "
    "(SELECT string_agg(format('ALTER %I DROP NOT NULL', attname), ', ') FROM pg_attribute "
    "WHERE attrelid = $1 AND attnum = ANY (indkey) AND attnum <= $5) AS allow_nulls, "
    "indisexclusion OR indisunique AND $2 <> ALL (indkey[0:indnkeyatts - 1]) AS is_too_strict, "
    "purpose = 0 AS is_key_hash, "
    "purpose IS NOT NULL AND c.oid = min(c.oid) OVER (PARTITION BY purpose) AS is_own "
    "FROM pg_index JOIN pg_class c ON c.oid = indexrelid "
    "LEFT JOIN pg_tablespace s ON s.oid = reltablespace "
    "LEFT JOIN pg_constraint k ON (conrelid, conindid) = ($1, c.oid) AND contype <> 'f', "
    "LATERAL (SELECT CASE WHEN indnatts > 1 OR indpred IS NOT NULL OR relname !~ '_idx[0-9]*$' "
    "THEN NULL WHEN indkey[0] IN ($3, $4) AND indkey[0] > 0 THEN indkey[0] "
    "WHEN starts_with(pg_get_expr(indexprs, $1), 'hash_record(') THEN 0 END) own(purpose) "
    "WHERE indrelid = $1 ORDER BY relname";

// A primary key also leaves NOT NULL behind, and may have been the replica identity.
void drop_index_or_constraint(Oid stored, const CatalogRow& index) {
  const char* table = sql_name(stored);
  if (index.flag("indisreplident") || index.flag("indisprimary")) {
    execute(psprintf("ALTER TABLE %s REPLICA IDENTITY FULL", table));
  }
  const char* constraint = index.text("conname");
  const ErrorData* error =
      refusal_of(constraint == nullptr ? psprintf("DROP INDEX %s", index.text("name"))
                                       : psprintf("ALTER TABLE %s DROP CONSTRAINT %s", table,
                                                  quote_identifier(constraint)));
  if (error != nullptr) {
    ereport(ERROR, errcode(error->sqlerrcode),
            errmsg("cannot make %s an ordinary index: %s", index.text("name"), error->message),
            error->detail == nullptr ? 0 : errdetail("%s", error->detail),
            errhint("A roll-up's stored table can have several rows for a group. Drop what needs "
                    "them to be unique."));
  }
  if (index.flag("indisprimary") && index.text("allow_nulls") != nullptr) {
    execute(psprintf("ALTER TABLE %s %s", table, index.text("allow_nulls")));
  }
}

// Returns why the index cannot be made, or null.
const char* create_index(Oid stored, const CatalogRow& index) {
  if (!index.flag("indisvalid")) return "it was not valid";
  const char* statement = index.text("definition");
  constexpr char kUnique[] = "CREATE UNIQUE ";
  if (index.flag("is_too_strict") && strncmp(statement, kUnique, strlen(kUnique)) == 0) {
    statement = psprintf("CREATE %s", statement + strlen(kUnique));
  }
  const char* tablespace = index.text("spcname");
  const bool keeps_tablespace = index.flag("may_use_tablespace");
  const ErrorData* error = nullptr;
  with_own_settings([&] {
    set_for_now("default_tablespace", keeps_tablespace ? tablespace : "");
    error = refusal_of(statement);
  });
  if (error != nullptr) return error->message;

  const char* name = index.text("name");
  if (tablespace != nullptr && !keeps_tablespace) {
    ereport(NOTICE, errmsg("index %s is now in the default tablespace", name),
            errdetail("Its owner may not create objects in \"%s\".", tablespace));
  }
  if (const char* comment = index.text("comment")) {
    execute(psprintf("COMMENT ON INDEX %s IS %s", name, quote_literal_cstr(comment)));
  }
  if (const char* statistics = index.text("statistics")) {
    execute(psprintf("ALTER INDEX %s %s", name, statistics));
  }
  if (index.flag("indisclustered")) {
    execute(psprintf("ALTER TABLE %s CLUSTER ON %s", sql_name(stored),
                     quote_identifier(index.text("relname"))));
  }
  return nullptr;
}

// An extension's script shows nothing below a WARNING, so the level is the caller's choice.
void recreate_index(Oid stored, const CatalogRow& index, int level) {
  const char* obstacle = create_index(stored, index);
  if (obstacle != nullptr && !index.flag("is_own")) {
    ereport(level, errmsg("index %s is not kept: %s", index.text("name"), obstacle),
            errdetail("It was made by %s.", index.text("definition")));
  } else if (obstacle == nullptr && index.flag("is_too_strict")) {
    ereport(WARNING,
            errmsg("%s is now an ordinary index, which refuses no row", index.text("name")),
            errdetail("A roll-up's stored table can have several rows for a group, so each refresh "
                      "would fail."));
  }
}

// Drops each index that is not among the kept ones, and is just like one of them.
void drop_twins(Oid stored, const char* kept) {
  const List* twins = catalog_rows(
      "WITH indexes AS (SELECT indexrelid, indexrelid = ANY ($2::oid[]) AS is_kept, "
      "ROW(relam, indisunique, indkey, indclass, indcollation, indoption, "
      "pg_get_expr(indexprs, $1), pg_get_expr(indpred, $1))::text AS content "
      "FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = $1) "
      "SELECT indexrelid FROM indexes "
      "WHERE NOT is_kept AND content IN (SELECT content FROM indexes WHERE is_kept)",
      {oid_argument(stored), {TEXTOID, CStringGetTextDatum(kept)}});
  foreach_ptr (CatalogRow, twin, twins) {
    execute(psprintf("DROP INDEX %s", sql_name(twin->oid("indexrelid"))));
  }
}

}  // namespace

List* indexes_of(Oid stored, const Shape& shape) {
  const int first_key = first_key_of(shape);
  const auto position = [](int index) { return Argument{INT4OID, Int32GetDatum(index + 1)}; };
  return catalog_rows(kIndexesSql,
                      {oid_argument(stored), position(shape.width() + kStamp), position(first_key),
                       position(shape.time_key_index()), position(shape.events_index() - 1)});
}

// The old indexes come first, so that they get their names.
void restore_indexes(Oid stored, const List* indexes, const PartMaker& maker) {
  foreach_ptr (CatalogRow, index, indexes) {
    // The hash of the old keys would find no group.
    if (!(index->flag("is_own") && index->flag("is_key_hash"))) {
      recreate_index(stored, *index, NOTICE);
    }
  }
  const List* kept =
      catalog_rows("SELECT ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = $1) AS ids",
                   {oid_argument(stored)});
  maker.create_indexes(stored);
  drop_twins(stored, static_cast<CatalogRow*>(linitial(kept))->text("ids"));
}

bool has_too_strict_index(Oid stored, const Shape& shape) {
  foreach_ptr (CatalogRow, index, indexes_of(stored, shape)) {
    if (index->flag("is_too_strict")) return true;
  }
  return false;
}

void loosen_indexes(Oid stored, const Shape& shape) {
  foreach_ptr (CatalogRow, index, indexes_of(stored, shape)) {
    if (!index->flag("is_too_strict")) continue;
    drop_index_or_constraint(stored, *index);
    recreate_index(stored, *index, WARNING);
  }
}

}  // namespace hll::pg
