// Such a roll-up has a view, a stored and a pending table, and a query view that names the pending
// table. Its tables have the user's columns and a count of events, whose name tells them apart.
#include "pg/rollup/commands/upgrade/release_3_1.h"
#include "pg/rollup/catalog/group_row.h"
#include "pg/rollup/catalog/rollup.h"
#include "pg/rollup/catalog/triggers.h"
#include "pg/rollup/commands/objects/extension_script.h"
#include "pg/rollup/commands/objects/indexes.h"
#include "pg/rollup/commands/objects/parts.h"
#include "pg/rollup/commands/objects/views.h"
#include "pg/rollup/source/survey.h"
#include "pg/support/catalog.h"
#include "pg/support/nodes.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/relation.h"
#include "catalog/dependency.h"
#include "commands/defrem.h"
#include "rewrite/rewriteHandler.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {
namespace {

struct OldParts {
  Oid view;
  Oid stored;
  Oid pending;
};

// Its owner may have built more views on the same two tables. The roll-up's is the one that a
// trigger names, or else the oldest.
constexpr const char* kOldPartsSql =
    "WITH uses AS (SELECT DISTINCT v.oid AS view, t.oid AS part, attname FROM pg_attribute a "
    "JOIN pg_class t ON t.oid = attrelid AND t.relkind = 'r' "
    "JOIN pg_depend d ON (refclassid, refobjid) = (t.tableoid, t.oid) AND classid = "
    "'pg_rewrite'::regclass "
    "JOIN pg_rewrite r ON r.oid = d.objid AND ev_type = '1' "
    "JOIN pg_class v ON v.oid = ev_class AND v.relkind = 'v' AND v.relowner = t.relowner "
    "WHERE attname IN ('hll_events', 'hll_pending_events') AND attnum = t.relnatts) "
    "SELECT DISTINCT ON (p.part) p.view, s.part, p.part FROM uses s JOIN uses p USING (view) "
    "WHERE s.attname = 'hll_events' AND p.attname = 'hll_pending_events' "
    "ORDER BY p.part, EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND "
    "refobjid = p.view "
    "AND classid = 'pg_trigger'::regclass) DESC, p.view";

List* all_old_parts() {
  List* all = NIL;
  MemoryContext caller = CurrentMemoryContext;
  with_spi([&] {
    with_system_search_path([&] {
      const uint64 count = execute(kOldPartsSql);
      in_context(caller, [&] {
        for (uint64 i = 0; i < count; ++i) {
          const auto oid = [=](int column) { return DatumGetObjectId(result_field(i, column)); };
          all = lappend(all, create<OldParts>(OldParts{oid(0), oid(1), oid(2)}));
        }
      });
    });
  });
  return all;
}

const OldParts* old_parts_with(Oid OldParts::*part, Oid relation) {
  foreach_ptr (OldParts, parts, all_old_parts()) {
    if (parts->*part == relation) return parts;
  }
  return nullptr;
}

// The view merges pending rows in a subquery, which shows the role of each column.
bool find_merging_query(Node* node, void* found) {
  if (node == nullptr) return false;
  const auto self = as_callback<Walker>(find_merging_query);
  if (!IsA(node, Query)) return expression_tree_walker(node, self, found);
  if (castNode(Query, node)->groupClause == NIL) {
    return query_tree_walker(castNode(Query, node), self, found, 0);
  }
  *static_cast<Query**>(found) = copy_of(castNode(Query, node));
  return true;
}

// For one that has lost its query. Its counts pass for sums, which serves while nothing is
// subtracted.
Shape shape_from_view(const OldParts& parts) {
  Relation view = relation_open(parts.view, NoLock);
  Query* merging = nullptr;
  find_merging_query(as_node(get_view_query(view)), &merging);
  relation_close(view, NoLock);
  StringInfo roles = makeStringInfo();
  foreach_ptr (TargetEntry, output, merging == nullptr ? NIL : merging->targetList) {
    const char* role = "key";
    walk(as_node(output->expr), [&](Node* node) {
      if (IsA(node, Aggref)) role = get_func_name(castNode(Aggref, node)->aggfnoid);
      return true;
    });
    appendStringInfo(roles, "%s,", output == llast(merging->targetList) ? "events" : role);
  }
  Relation stored = relation_open(parts.stored, AccessShareLock);
  Shape shape;
  const bool is_known = Shape::parse(roles->data, RelationGetDescr(stored), &shape);
  relation_close(stored, NoLock);
  if (!is_known) {
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("the view of roll-up \"%s\" has been replaced", get_rel_name(parts.view)));
  }
  return shape;
}

// Drops the row trigger, and with the source's last one the objects that they shared. Returns its
// name. This goes by dependencies, since the source may have another owner by now.
const char* drop_old_triggers(const OldParts& parts, Oid source) {
  const auto drop_each = [](const char* query, std::initializer_list<Argument> arguments) {
    const uint64 count = execute(query, arguments);
    ObjectAddresses* objects = new_object_addresses();
    for (uint64 i = 0; i < count; ++i) {
      const ObjectAddress object{DatumGetObjectId(result_field(i, 0)),
                                 DatumGetObjectId(result_field(i, 1)), 0};
      add_exact_object_address(&object, objects);
    }
    const char* name = count == 0 ? nullptr : TextDatumGetCString(result_field(0, 2));
    performMultipleDeletions(objects, DROP_RESTRICT, 0);
    return name;
  };
  const Argument row_function = oid_argument(own_function("hll_rollup_row", {}));
  const char* name = drop_each(
      "SELECT DISTINCT t.tableoid, t.oid, tgname::text FROM pg_trigger t JOIN pg_depend ON "
      "(classid, objid) = (t.tableoid, t.oid) "
      "WHERE refclassid = 'pg_class'::regclass AND refobjid = $1 AND tgfoid = $2 AND tgparentid = "
      "0",
      {oid_argument(parts.view), row_function});
  // Without its query, nothing says which table was the source. So all of the owner's are tidied.
  drop_each(
      "WITH shared AS (SELECT tableoid, oid, tgrelid AS source FROM pg_trigger WHERE tgfoid = $2 "
      "UNION ALL "
      "SELECT classid, objid, indrelid FROM pg_index JOIN pg_depend ON objid = indexrelid AND "
      "classid = 'pg_class'::regclass "
      "WHERE refclassid = 'pg_proc'::regclass AND refobjid = $3 AND pg_partition_root(indexrelid) "
      "= indexrelid) "
      "SELECT shared.tableoid, shared.oid, '' FROM shared JOIN pg_class c ON c.oid = source "
      "WHERE (c.oid = $4 OR relowner = $5) AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = "
      "source AND tgfoid = $1)",
      {row_function, oid_argument(own_function("hll_rollup_statement", {})),
       oid_argument(own_function("hll_rollup_guard", {})), oid_argument(source),
       oid_argument(owner_of(parts.view))});
  return name != nullptr ? name : makeObjectName(get_rel_name(parts.view), nullptr, "rollup");
}

// The old rows get their values as defaults, so the tables are not rewritten. They count as live,
// at any time.
void add_hidden_columns(Oid table, const PartMaker& maker, const Shape& shape, int64 origin,
                        bool is_shown) {
  const char* values[kBookkeepingWidth] = {psprintf(INT64_FORMAT, kAllTimes.earliest),
                                           psprintf(INT64_FORMAT, kAllTimes.latest),
                                           psprintf(INT64_FORMAT, origin),
                                           "0",
                                           psprintf(INT64_FORMAT, kRelease31Moment),
                                           "0",
                                           "false",
                                           is_shown ? "true" : "false",
                                           kind_sql(RowKind::kLive),
                                           "NULL",
                                           "NULL"};
  for (int i = shape.events_index() + 1; i < shape.width() + kBookkeepingWidth; ++i) {
    execute(psprintf(
        "ALTER TABLE %s ADD %s DEFAULT %s", sql_name(table), maker.hidden_column_sql(i),
        i < shape.width() ? psprintf(INT64_FORMAT, kUnknownCount) : values[i - shape.width()]));
    execute(psprintf("ALTER TABLE %s ALTER %s DROP DEFAULT", sql_name(table),
                     sql_name_of_column(table, i + 1)));
  }
}

// Release 3.1 counted no row of an inheritance child. Without a voucher, a child is a new leaf,
// whose rows the first settlement sets apart.
void forget_children(const Rollup& rollup) {
  if (get_rel_relkind(rollup.source) != RELKIND_RELATION) return;
  PushActiveSnapshot(GetLatestSnapshot());
  RollupState state = RollupState::read(rollup);
  const Voucher* own = state.voucher_of(rollup.source);
  if (own != nullptr && list_length(state.vouchers) > 1) {
    state.vouchers = lappend(NIL, create<Voucher>(*own));
    state.write(rollup, nullptr);
  }
  PopActiveSnapshot();
}

void convert(const OldParts& parts) {
  Definition* definition = nullptr;
  Oid query = InvalidOid;
  foreach_oid (view, Dependents::of(parts.pending).views) {
    if (definition != nullptr) break;
    definition = Definition::of_view(view, parts.pending, false);
    query = view;
  }
  const Oid source = definition == nullptr ? InvalidOid : definition->source;
  // It wrote ONLY in every query of a plain table.
  if (definition != nullptr) definition->has_children = true;
  if (OidIsValid(source)) LockRelationOid(source, AccessExclusiveLock);
  const Shape shape = definition != nullptr ? definition->shape : shape_from_view(parts);
  PartMaker maker(get_rel_namespace(parts.view), get_rel_name(parts.view), shape);
  maker.allow_other_names();
  const char* trigger = drop_old_triggers(parts, source);
  loosen_indexes(parts.stored, shape);

  // In 3.1 every removal was retention.
  Description description{InvalidOid,
                          GetUserId(),
                          parts.stored,
                          parts.pending,
                          maker.create_state_table(),
                          shape.roles_text(),
                          GetConfigOption("timezone_abbreviations", false, false),
                          {allocate_zeroed<::Interval>(), true, nullptr, true},
                          false};
  execute(
      psprintf("ALTER TABLE %s RENAME hll_pending_events TO hll_events", sql_name(parts.pending)));
  add_hidden_columns(parts.stored, maker, shape, origin_of(description.state), true);
  add_hidden_columns(parts.pending, maker, shape, origin_of(description.state), false);
  // A volatile default would rewrite the table, and older snapshots would see it empty.
  execute(psprintf("UPDATE %s SET %s = (ctid::text::point)[0] * 65536 + (ctid::text::point)[1]",
                   sql_name(parts.stored),
                   sql_name_of_column(parts.stored, shape.width() + kStamp + 1)));
  maker.create_origin_index(parts.stored);
  if (shape.time_key_index() > 0) maker.create_key_index(parts.stored, shape.time_key_index());
  description.id = maker.create_view("description", description.sql());
  replace_view(parts.view, maker.reading_sql(description, parts.view));
  if (definition != nullptr) replace_view(query, definition->view_sql(description.id, query));
  if (Rollup::open(description.id).why_detached() == nullptr) {
    install_triggers(trigger, *definition, description.id, parts.view);
    install_beacon(get_rel_name(parts.view), *definition, description.id);
  }
  start_state(description.id);
  forget_children(Rollup::open(description.id));
}

}  // namespace

bool has_current_catalog() { return OidIsValid(own_function("hll_rollup_flush", {})); }

List* release_3_1_rollups() {
  List* views = NIL;
  foreach_ptr (OldParts, parts, all_old_parts()) views = lappend_oid(views, parts->view);
  return views;
}

bool is_release_3_1_rollup(Oid view) { return old_parts_with(&OldParts::view, view) != nullptr; }

bool is_release_3_1_table(Oid table) {
  return old_parts_with(&OldParts::stored, table) != nullptr ||
         old_parts_with(&OldParts::pending, table) != nullptr;
}

void upgrade_release_3_1_rollup(Oid view) {
  LockRelationOid(view, AccessExclusiveLock);
  // Someone else may have done it while we waited.
  if (OidIsValid(description_of_view(view))) return;
  const OldParts* parts = old_parts_with(&OldParts::view, view);
  if (parts == nullptr) elog(ERROR, "the roll-up was dropped concurrently");
  const Owner owner{owner_of(view),
                    pstrdup(GetConfigOption("timezone_abbreviations", false, false))};
  outside_extension_script([&] { with_spi([&] { owner.run([&] { convert(*parts); }); }); });
}

}  // namespace hll::pg
