#include "pg/rollup/commands/objects/views.h"
#include "pg/functions/typmod.h"
#include "pg/rollup/commands/objects/catalog_rows.h"
#include "pg/rollup/commands/objects/succession.h"
#include "pg/support/catalog.h"
#include "pg/support/nodes.h"

extern "C" {
#include "access/relation.h"
#include "commands/defrem.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
}

namespace hll::pg {
namespace {

bool is_compact_form_of(const ShapeColumn& column, int32 modifier) {
  return column.role == ColumnRole::kSketch && column.type_modifier == compact_form_of(modifier);
}

// PostgreSQL would not always notice: without a column "count", r.count means count(r).
void require_columns_for(const Caller& caller, Oid view, Oid successor, const char* action) {
  const List* missing = catalog_rows(
      "SELECT attname FROM pg_depend JOIN pg_attribute "
      "ON (attrelid, attnum) = (refobjid, refobjsubid) "
      "WHERE (classid, objid, refclassid, refobjid) = ($1, $2, 'pg_class'::regclass, $3) AND "
      "attname NOT IN (SELECT attname FROM pg_attribute WHERE attrelid = $4) ORDER BY attnum",
      {oid_argument(caller.address.classId), oid_argument(caller.address.objectId),
       oid_argument(view), oid_argument(successor)});
  foreach_ptr (CatalogRow, column, missing) {
    refuse_for(caller.name, action,
               psprintf("It reads the column \"%s\", which would go.", column->text("attname")));
  }
}

bool keeps_positions(Oid view, Oid successor) {
  for (AttrNumber position = 1;; ++position) {
    const char* name = get_attname(view, position, true);
    if (name == nullptr) return true;
    if (get_attnum(successor, name) != position) return false;
  }
}

// Whether it has a list of aliases for the columns of the view or of a join, as in r(a, b). Such a
// list goes by position, so it would come to mean other columns.
bool has_column_aliases(const Caller& caller, Oid view) {
  const List* trees = catalog_rows(
      "SELECT ev_action AS tree FROM pg_rewrite WHERE (tableoid, oid) = ($1, $2) UNION ALL "
      "SELECT prosqlbody FROM pg_proc WHERE (tableoid, oid) = ($1, $2) AND prosqlbody IS NOT NULL",
      {oid_argument(caller.address.classId), oid_argument(caller.address.objectId)});
  bool has_aliases = false;
  auto look = [&](Node* node) {
    if (!IsA(node, RangeTblEntry)) return;
    const auto* entry = castNode(RangeTblEntry, node);
    has_aliases |= (entry->relid == view || entry->rtekind == RTE_JOIN) &&
                   entry->alias != nullptr && entry->alias->colnames != NIL;
  };
  foreach_ptr (CatalogRow, row, trees) {
    walk_query_step<decltype(look)>(static_cast<Node*>(stringToNode(row->text("tree"))), &look);
  }
  return has_aliases;
}

}  // namespace

Shape shape_to_show(Oid view, const Shape& shape) {
  Shape shown;
  for (int i = 0; i < shape.width(); ++i) {
    ShapeColumn column = shape.column(i);
    const AttrNumber position = get_attnum(view, column.name);
    if (i < shape.events_index() && position > 0) {
      Oid type = InvalidOid;
      Oid collation = InvalidOid;
      int32 modifier = -1;
      get_atttypetypmodcoll(view, position, &type, &modifier, &collation);
      // Expanding compact sketches costs each read, so that is done only for the users' sake.
      if (type == column.type &&
          (modifier < 0 || (is_compact_form_of(column, modifier) && has_users(view)))) {
        column.type_modifier = modifier;
      }
    }
    shown.add(column);
  }
  return shown;
}

const char* shown_as_sql(const char* query, const Shape& shape, const Shape& shown) {
  bool has_casts = false;
  const char* outputs = shown.visible_list([&](const ShapeColumn& column, int position) {
    const char* name = quote_identifier(column.name);
    if (column.type_modifier == shape.column(position - 1).type_modifier) return name;
    has_casts = true;
    return static_cast<const char*>(psprintf("%s::%s AS %s", name, column.type_sql(), name));
  });
  return has_casts ? psprintf("SELECT %s FROM (%s) uncast", outputs, query) : query;
}

bool has_first_columns_of(Oid view, const Shape& shape) {
  Relation relation = relation_open(view, AccessShareLock);
  TupleDesc columns = RelationGetDescr(relation);
  bool fits = columns->natts <= shape.events_index();
  for (int i = 0; fits && i < columns->natts; ++i) {
    const FormData_pg_attribute* own = TupleDescAttr(columns, i);
    const ShapeColumn& wanted = shape.column(i);
    fits = strcmp(NameStr(own->attname), wanted.name) == 0 && own->atttypid == wanted.type &&
           own->atttypmod == wanted.type_modifier && own->attcollation == wanted.collation;
  }
  relation_close(relation, NoLock);
  return fits;
}

void replace_view(Oid view, const char* query) { execute(view_statement(view, query)); }

void hand_over_view(Oid view, Oid successor, const char* action) {
  const List* callers = callers_of(relation_address(view), action);
  foreach_ptr (Caller, caller, callers) require_columns_for(*caller, view, successor, action);
  copy_grants_comments_and_options(view, successor);
  const char* name = get_rel_name(view);
  rename_relation(view, ChooseRelationName(name, nullptr, "old", get_rel_namespace(view), false));
  rename_relation(successor, name);
  foreach_ptr (Caller, caller, callers) {
    redefine(*caller, action);
    if (keeps_positions(view, successor) || !has_column_aliases(*caller, successor)) continue;
    refuse_for(caller->name, action, "It names columns by their positions, which would change.");
  }
}

void rename_relation(Oid relation, const char* name) {
  execute(psprintf("ALTER TABLE %s RENAME TO %s", sql_name(relation), quote_identifier(name)));
}

}  // namespace hll::pg
