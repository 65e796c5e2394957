#include "pg/rollup/commands/objects/parts.h"
#include "pg/rollup/capture/capture.h"
#include "pg/rollup/catalog/auto_refresh.h"
#include "pg/rollup/catalog/group_row.h"
#include "pg/rollup/catalog/protection.h"
#include "pg/rollup/catalog/row_security.h"
#include "pg/rollup/catalog/state.h"
#include "pg/rollup/catalog/state_columns.h"
#include "pg/rollup/query/outline.h"
#include "pg/rollup/source/leaves.h"
#include "pg/support/catalog.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {
namespace {

const char* column_name(Oid relation, int index) { return sql_name_of_column(relation, index + 1); }

// A btree refuses long values, and one such event would stop every refresh. A number that comes
// from a time is short.
const char* index_method(const ShapeColumn& key) {
  const Oid type = getBaseType(key.type);
  if ((type == TEXTOID || type == VARCHAROID) && get_collation_isdeterministic(key.collation)) {
    return "spgist";
  }
  const bool is_short = get_typlen(type) > 0 || key.role == ColumnRole::kTimeKey;
  return is_short && OidIsValid(GetDefaultOpClass(type, BTREE_AM_OID)) ? "btree" : "hash";
}

}  // namespace

Oid PartMaker::create_relation(const char* kind, const char* label, const char* rest) const {
  const char* name = label == nullptr ? name_ : makeObjectName(name_, nullptr, label);
  if (label != nullptr && OidIsValid(get_relname_relid(name, schema_))) {
    // With a spare name, SQL that users write for the part would reach something else.
    if (!allows_other_names_) {
      ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
              errmsg("relation \"%s\" already exists", name),
              errdetail("The roll-up \"%s\" needs that name for one of its parts.", name_),
              errhint("Rename that relation, or give the roll-up another name."));
    }
    name = ChooseRelationName(name_, nullptr, label, schema_, false);
  }
  execute(psprintf("CREATE %s %s %s", kind,
                   quote_qualified_identifier(get_namespace_name(schema_), name), rest));
  const Oid relation = get_relname_relid(name, schema_);
  if (label == nullptr) return relation;
  make_private(relation);
  execute(psprintf("COMMENT ON %s %s IS 'part of an hll roll-up'", kind, sql_name(relation)));
  // Or a publication of all tables would forbid deleting from it.
  if (strcmp(kind, "TABLE") == 0) {
    execute(psprintf("ALTER TABLE %s REPLICA IDENTITY FULL", sql_name(relation)));
  }
  return relation;
}

const char* PartMaker::hidden_column_sql(int index) const {
  const bool is_bookkeeping = index >= shape_.width();
  const BookkeepingColumn* kept = is_bookkeeping ? &kBookkeeping[index - shape_.width()] : nullptr;
  const char* name = is_bookkeeping ? psprintf("hll_%s", kept->name) : shape_.column(index).name;
  for (int i = 0; i < shape_.events_index(); ++i) {
    if (strcmp(name, shape_.column(i).name) != 0) continue;
    name = psprintf("%s_", name);
    i = -1;
  }
  if (index >= shape_.width() + kBookkeepingWidthOf32) {
    return psprintf("%s %s", name, format_type_be(kept->type));
  }
  // Without defaults, so that rows which are copied in without their bookkeeping are refused.
  if (is_bookkeeping) {
    return psprintf("%s %s%s NOT NULL", name, format_type_be(kept->type),
                    kept->type == TEXTOID ? " COLLATE \"C\"" : "");
  }
  return psprintf("%s %s%s", name, shape_.column(index).declaration_sql(),
                  index == shape_.events_index() ? " NOT NULL" : "");
}

Oid PartMaker::create_group_table(const char* label, Oid source, const char* options) const {
  const char* columns = shape_.visible_list([](const ShapeColumn& column, int /*position*/) {
    return psprintf("%s %s", quote_identifier(column.name), column.declaration_sql());
  });
  for (int i = shape_.events_index(); i < shape_.width() + kBookkeepingWidth; ++i) {
    columns = psprintf("%s, %s", columns, hidden_column_sql(i));
  }
  // An access method that encrypts the source's rows must reach their groups too.
  execute(
      "SELECT amname::text FROM pg_class c JOIN pg_am a ON a.oid = relam "
      "WHERE c.oid = $1 OR c.oid IN (SELECT relid FROM pg_partition_tree($1) WHERE isleaf) ORDER "
      "BY c.oid DESC LIMIT 1",
      {{REGCLASSOID, ObjectIdGetDatum(source)}});
  const char* method =
      SPI_processed == 0 ? "heap" : quote_identifier(TextDatumGetCString(result_field(0, 0)));
  // Dense sketches stay in the row.
  return create_relation("TABLE", label,
                         psprintf("(%s) USING %s WITH (toast_tuple_target = %d%s)", columns, method,
                                  static_cast<int>(MaxHeapTupleSize), options));
}

Oid PartMaker::create_stored_table(Oid source) const {
  return create_group_table("stored", source, "");
}

// Every read goes through all of it, so autovacuum must keep it short.
Oid PartMaker::create_pending_table(Oid source) const {
  return create_group_table(
      "pending", source,
      ", autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000");
}

Oid PartMaker::create_state_table() const {
  const char* columns = state_column_sql(0);
  for (int i = 1; i < kStateWidth; ++i) columns = psprintf("%s, %s", columns, state_column_sql(i));
  return create_relation("TABLE", "state", psprintf("(%s) USING heap", columns));
}

Oid PartMaker::create_view(const char* label, const char* query) const {
  return create_relation("VIEW", label, psprintf("AS %s", query));
}

Oid PartMaker::create_spare_view(const char* query) const {
  return PartMaker(schema_, ChooseRelationName(name_, nullptr, "new", schema_, false), shape_)
      .create_view(nullptr, query);
}

// It is unique for the sake of pg_repack, which needs one such index.
void PartMaker::create_origin_index(Oid stored) const {
  const auto name = [&](Bookkeeping column) {
    return column_name(stored, shape_.width() + column);
  };
  execute(psprintf("CREATE UNIQUE INDEX ON %s (%s, %s, %s, %s, %s)", sql_name(stored),
                   name(kOrigin), name(kKind), name(kLatest), name(kEarliest), name(kStamp)));
}

void PartMaker::create_key_index(Oid stored, int index) const {
  execute(psprintf("CREATE INDEX ON %s USING %s (%s)", sql_name(stored),
                   index_method(shape_.column(index)), column_name(stored, index)));
}

int first_key_of(const Shape& shape) {
  int index = 0;
  while (!shape.column(index).is_key()) ++index;
  return index;
}

void PartMaker::create_indexes(Oid stored) const {
  const char* keys = shape_.list([=](const ShapeColumn& column, int position) {
    return column.is_key() ? column_name(stored, position - 1) : nullptr;
  });
  execute(psprintf("CREATE INDEX ON %s (hash_record(ROW(%s)))", sql_name(stored), keys));
  create_origin_index(stored);
  const int first_key = first_key_of(shape_);
  create_key_index(stored, first_key);
  if (shape_.time_key_index() > first_key) create_key_index(stored, shape_.time_key_index());
}

// The conditions stand outside the UNION ALL. Only then does the planner see the stored table as
// one of the view's own, and use its indexes for an order, or for min and max.
const char* PartMaker::reading_sql(const Description& description, Oid names_from) const {
  const char* id = regclass_sql(description.id);
  const char* secret = psprintf("(SELECT secret FROM %s WHERE secret IS NOT NULL LIMIT 1)",
                                sql_name(description.state));
  const char* is_open = psprintf("%s(%s)", own_name("hll_rollup_is_open"), id);
  const char* columns = shape_.visible_list(numbered_column);
  const char* outputs = shape_.visible_list([=](const ShapeColumn& /*column*/, int position) {
    return psprintf("c%d AS %s", position, column_name(names_from, position - 1));
  });
  const char* declarations = shape_.visible_list([](const ShapeColumn& column, int position) {
    return psprintf("c%d %s", position, column.declaration_sql());
  });
  // The overflow rows of a large set are marked as their group's own row is.
  const char* is_shown = shape_.has_column(ColumnRole::kDistinctCount)
                             ? psprintf("shown AND %s > 0", shape_.events_sql())
                             : "shown";
  return psprintf(
      "SELECT %s FROM (SELECT %s, false AS is_stored, true AS shown, NULL::tid AS place FROM "
      "%s(%s, %s, %s) changed(%s) "
      "UNION ALL SELECT %s, true, %s, ctid FROM %s) groups WHERE NOT is_stored OR %s AND shown "
      "AND %s(%s, %s, place)",
      outputs, columns, own_name("hll_rollup_rows"), id, secret, is_open, declarations, columns,
      is_shown, aliased_sql(sql_name(description.stored), shape_), is_open,
      own_name("hll_rollup_keeps"), id, secret);
}

void start_state(Oid description, const RollupState& inherited) {
  const Rollup& rollup = Rollup::open(description);
  PushActiveSnapshot(GetLatestSnapshot());
  RollupState state = inherited;
  if (rollup.definition != nullptr) {
    state.outline = Outline::of(*rollup.definition, rollup.view).array();
  }
  state.is_protected = has_row_security(rollup.source);
  foreach_ptr (Leaf, leaf,
               rollup.definition == nullptr ? NIL : leaves_of(rollup, GetActiveSnapshot())) {
    // Polling would trust a voucher that has the leaf's stamp.
    const int64 stamp = leaf->blindness < Leaf::kNoTriggers ? leaf->stamp : 0;
    state.vouchers = lappend(
        state.vouchers,
        create<Voucher>(Voucher{leaf->id, leaf->file, stamp, kAllTimes, Voucher::kProvisional}));
  }
  state.write(rollup, nullptr);
  protect_parts(rollup, false);
  PopActiveSnapshot();
  ask_for_refresh(rollup.description);
}

void rehearse_capture(const Rollup& rollup) {
  GroupRow row(rollup.shape, rollup.origin);
  const auto ignore = [](int32 /*tag*/) {};
  create<Capture>(*rollup.definition, rollup.owner(), rollup.name, rollup.needs_checksums())
      ->drain(&row, ignore);
  rollup.period_length();
}

}  // namespace hll::pg
