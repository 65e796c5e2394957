// hll_create_rollup.
#include "pg/rollup/capture.h"
#include "pg/rollup/maintain.h"
#include "pg/rollup/reading.h"
#include "pg/rollup/sql_text.h"
#include "pg/support/catalog.h"
#include "pg/support/nodes.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/varlena.h"
}

namespace hll::pg {
namespace {

class Builder {
 public:
  Builder(const RangeVar* name, const Definition& definition)
      : name_(name->relname), schema_(RangeVarGetCreationNamespace(name)), definition_(definition) {
    if (isTempNamespace(schema_)) {
      ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
              errmsg("a roll-up cannot be temporary"), errhint("Create it in an ordinary schema."));
    }
  }

  RollupParts build() const {
    RollupParts parts{};
    parts.owner = GetUserId();
    // Dense sketches stay in the row, and autovacuum keeps the pending table short.
    parts.stored = create_table("stored", kEventsColumn, "");
    parts.pending =
        create_table("pending", kPendingEventsColumn,
                     ", autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000");
    parts.query =
        create_relation("VIEW", part_name("query"), psprintf("AS %s", query_sql(parts.pending)));
    parts.view = create_relation(
        "VIEW", name_, psprintf("AS %s", reading_sql(definition_, parts.stored, parts.pending)));
    for (const Oid part : {parts.stored, parts.pending, parts.query}) {
      make_private(part);
      execute(psprintf("COMMENT ON %s %s IS 'part of an hll roll-up'",
                       part == parts.query ? "VIEW" : "TABLE", sql_name(part)));
    }
    create_indexes(parts.stored);
    create_triggers(parts);
    return parts;
  }

 private:
  // Never a spare name, or SQL that users write for the part would reach something else.
  const char* part_name(const char* label) const {
    const char* name = makeObjectName(name_, nullptr, label);
    if (!OidIsValid(get_relname_relid(name, schema_))) return name;
    ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE), errmsg("relation \"%s\" already exists", name),
            errdetail("The roll-up \"%s\" needs that name for one of its parts.", name_),
            errhint("Rename that relation, or give the roll-up another name."));
  }

  Oid create_relation(const char* kind, const char* name, const char* rest) const {
    execute(psprintf("CREATE %s %s %s", kind,
                     quote_qualified_identifier(get_namespace_name(schema_), name), rest));
    return get_relname_relid(name, schema_);
  }

  Oid create_table(const char* label, const char* events_column, const char* options) const {
    const char* columns = list_of(definition_, [&](const RollupColumn& column, int position) {
      const Oid collation = exprCollation(as_node(column.expression));
      return psprintf(
          "%s %s%s%s",
          position < definition_.width() ? quote_identifier(column.name) : events_column,
          type_sql(column), OidIsValid(collation) ? " COLLATE " : "",
          OidIsValid(collation) ? generate_collation_name(collation) : "");
    });
    // The last column, by which a rebuild sees what it would lose, is never null.
    const Oid table =
        create_relation("TABLE", part_name(label),
                        psprintf("(%s NOT NULL) USING heap WITH (toast_tuple_target = %d%s)",
                                 columns, static_cast<int>(MaxHeapTupleSize), options));
    // Or a publication of all tables would forbid deleting from it.
    execute(psprintf("ALTER TABLE %s REPLICA IDENTITY FULL", sql_name(table)));
    return table;
  }

  const char* query_sql(Oid pending) const {
    const Oid source = definition_.source;
    const auto sql = [=](Expr* expression) {
      return expression_sql(as_node(expression), source, "source");
    };
    const char* outputs = list_of(definition_, [&](const RollupColumn& column, int /*position*/) {
      return psprintf("%s AS %s", sql(column.expression), quote_identifier(column.name));
    });
    return psprintf("SELECT %s, %s::regclass AS %s FROM %s %s source WHERE %s GROUP BY %s", outputs,
                    quote_literal_cstr(sql_name(pending)), kLinkColumn,
                    is_partitioned() ? "" : "ONLY", sql_name(source),
                    definition_.condition == nullptr ? "true" : sql(definition_.condition),
                    key_positions(definition_));
  }

  // A btree refuses long values, and one such event would stop every refresh.
  static const char* index_method(const RollupColumn& key) {
    const Oid type = getBaseType(exprType(as_node(key.expression)));
    if ((type == TEXTOID || type == VARCHAROID) &&
        get_collation_isdeterministic(exprCollation(as_node(key.expression)))) {
      return "spgist";
    }
    const bool is_short = get_typlen(type) > 0 || type == NUMERICOID;
    return is_short && OidIsValid(GetDefaultOpClass(type, BTREE_AM_OID)) ? "btree" : "hash";
  }

  void create_indexes(Oid stored) const {
    execute(
        psprintf("CREATE INDEX ON %s (%s)", sql_name(stored), key_hash_sql(definition_, stored)));
    foreach_ptr (RollupColumn, column, definition_.columns) {
      if (!column->is_key()) continue;
      execute(psprintf("CREATE INDEX ON %s USING %s (%s)", sql_name(stored), index_method(*column),
                       quote_identifier(column->name)));
      break;
    }
  }

  bool is_partitioned() const {
    return get_rel_relkind(definition_.source) == RELKIND_PARTITIONED_TABLE;
  }
  bool has_trigger(const char* name) const {
    return OidIsValid(get_trigger_oid(definition_.source, name, true));
  }

  // ALWAYS, so that it also fires for rows that come by logical replication.
  void create_trigger(const char* name, const char* statement) const {
    execute(statement);
    execute(psprintf("ALTER TABLE %s ENABLE ALWAYS TRIGGER %s", sql_name(definition_.source),
                     quote_identifier(name)));
  }

  void create_triggers(const RollupParts& parts) const {
    const char* source = sql_name(definition_.source);
    const char* name = makeObjectName(name_, nullptr, "rollup");
    for (int twin = 2; has_trigger(name); ++twin) {
      name = makeObjectName(name_, nullptr, psprintf("rollup%d", twin));
    }
    // A row that moves between partitions shows as a DELETE.
    create_trigger(name,
                   psprintf("CREATE TRIGGER %s AFTER INSERT OR UPDATE %s ON %s FOR EACH ROW "
                            "WHEN (%s::regclass IS NOT NULL AND %s::regclass IS NOT NULL) "
                            "EXECUTE FUNCTION %s()",
                            quote_identifier(name), is_partitioned() ? "OR DELETE" : "", source,
                            quote_literal_cstr(sql_name(parts.view)),
                            quote_literal_cstr(sql_name(parts.query)), own_name("hll_rollup_row")));

    // All of a source's roll-ups share the rest.
    if (has_trigger(kStatementTriggers[0][0])) return;
    for (const auto& [trigger, timing] : kStatementTriggers) {
      create_trigger(trigger, psprintf("CREATE TRIGGER %s %s INSERT ON %s EXECUTE FUNCTION %s()",
                                       quote_identifier(trigger), timing, source,
                                       own_name("hll_rollup_statement")));
    }
    if (is_partitioned()) {
      execute(psprintf("CREATE INDEX %s ON %s ((0)) WHERE %s()",
                       quote_identifier(ChooseRelationName(
                           get_rel_name(definition_.source), nullptr, "hll_guard",
                           get_rel_namespace(definition_.source), false)),
                       source, own_name("hll_rollup_guard")));
    }
  }

  const char* name_;
  Oid schema_;
  const Definition& definition_;
};

}  // namespace

// (name, query, fill)
HLL_FUNCTION(hll_create_rollup) {
  if (PG_ARGISNULL(0) || PG_ARGISNULL(1) || PG_ARGISNULL(2)) {
    ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
            errmsg("name, query and fill must not be null"));
  }
  require_read_committed("create");
  SPI_connect();
  const Definition definition = Definition::of_text(text_to_cstring(PG_GETARG_TEXT_PP(1)));
  const Builder builder(makeRangeVarFromNameList(textToQualifiedNameList(PG_GETARG_TEXT_PP(0))),
                        definition);
  // The triggers' lock. Every row is then either in the fill's snapshot, or seen by them.
  LockRelationOid(definition.source, ShareRowExclusiveLock);
  RollupParts parts{};
  with_plain_sql([&] { parts = builder.build(); });
  // Whatever would fail in every writer should fail here.
  rehearse_capture(parts.query);
  if (PG_GETARG_BOOL(2)) fill_rollup(parts);
  SPI_finish();
  PG_RETURN_OID(parts.view);
}

}  // namespace hll::pg
