#include "pg/rollup/commands/objects/succession.h"
#include "pg/rollup/commands/objects/catalog_rows.h"
#include "pg/support/catalog.h"
#include "pg/support/guarded.h"
#include "pg/support/roles.h"

extern "C" {
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
}

namespace hll::pg {
namespace {

// A row for each object that depends on the given one, or on its row type. `is_attached` says that
// a DROP would take it along, as it does a table's index.
List* users_of(const ObjectAddress& object) {
  return catalog_rows(
      "WITH used (refclassid, refobjid, is_type) AS (SELECT $1, $2, false UNION ALL "
      "SELECT tableoid, unnest(ARRAY[oid, typarray]), true FROM pg_type "
      "WHERE $1 = 'pg_class'::regclass AND oid = (SELECT reltype FROM pg_class WHERE oid = $2)), "
      "users AS (SELECT classid, objid, objsubid, bool_or(is_type) AS uses_type, "
      "bool_or(deptype = 'a') AS is_attached FROM used JOIN pg_depend USING (refclassid, refobjid) "
      "GROUP BY 1, 2, 3 HAVING NOT bool_or(deptype = 'i')) "
      "SELECT users.*, CASE WHEN c.relkind = 'v' THEN c.oid END AS view, "
      "CASE WHEN prokind <> 'a' THEN proowner END AS function_owner, "
      "coalesce(pg_describe_object(c.tableoid, c.oid, 0), "
      "pg_describe_object(classid, objid, objsubid)) AS name FROM users "
      "LEFT JOIN pg_rewrite r ON (r.tableoid, r.oid) = (classid, objid) AND ev_type = '1' "
      "LEFT JOIN pg_class c ON c.oid = ev_class "
      "LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (classid, objid) ORDER BY name",
      {oid_argument(object.classId), oid_argument(object.objectId)});
}

// A roll-up's own triggers name its view.
bool is_naming_trigger(const CatalogRow& user) {
  return user.oid("classid") == TriggerRelationId && !user.flag("is_attached");
}

const char* definition_by(const char* function, Oid object) {
  const List* rows =
      catalog_rows(psprintf("SELECT %s($1) AS definition", function), {oid_argument(object)});
  const char* definition = static_cast<CatalogRow*>(linitial(rows))->text("definition");
  if (definition == nullptr) {
    ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
            errmsg("a dependent object was dropped concurrently"),
            errhint("The transaction might succeed if retried."));
  }
  return definition;
}

const char* relation_kind_sql(Oid relation) {
  return get_rel_relkind(relation) == RELKIND_VIEW ? "VIEW" : "TABLE";
}

// Trying would not tell: without the grant option, GRANT may only warn and grant nothing.
bool can_repeat_grant(const CatalogRow& grant, Oid relation) {
  const char* right = psprintf("%s WITH GRANT OPTION", grant.text("privilege_type"));
  return catalog_rows(
             "SELECT FROM pg_class WHERE oid = $2 AND has_schema_privilege($1, relnamespace, "
             "'USAGE') "
             "AND CASE $3 WHEN '' THEN has_table_privilege($1, $2, $4) "
             "ELSE has_column_privilege($1, $2, $3, $4) END",
             {oid_argument(grant.oid("grantor")),
              oid_argument(relation),
              {TEXTOID, CStringGetTextDatum(grant.text("column_name"))},
              {TEXTOID, CStringGetTextDatum(right)}}) != NIL;
}

// A relation's options as WITH and SET take them, or null if it has none.
const char* options_sql(Oid relation) {
  const List* rows = catalog_rows(
      "SELECT string_agg(format('%s%I = %L', CASE WHEN oid <> $1 THEN 'toast.' END, option_name, "
      "option_value), ', ') AS options FROM pg_class, pg_options_to_table(reloptions) "
      "WHERE oid IN ($1, (SELECT reltoastrelid FROM pg_class WHERE oid = $1))",
      {oid_argument(relation)});
  return static_cast<CatalogRow*>(linitial(rows))->text("options");
}

}  // namespace

bool has_users(Oid relation) {
  foreach_ptr (CatalogRow, user, users_of(relation_address(relation))) {
    if (!is_naming_trigger(*user)) return true;
  }
  return false;
}

List* callers_of(const ObjectAddress& object, const char* action) {
  const char* used = getObjectDescription(&object, false);
  List* callers = NIL;
  foreach_ptr (CatalogRow, user, users_of(object)) {
    if (is_naming_trigger(*user)) continue;
    Caller caller{{user->oid("classid"), user->oid("objid"), 0},
                  user->oid("function_owner"),
                  user->text("name"),
                  nullptr};
    const Oid view = user->oid("view");
    if (user->flag("uses_type")) {
      refuse_for(caller.name, action,
                 psprintf("It uses the row type of %s, which must be replaced.", used));
    } else if (OidIsValid(view)) {
      // The lock keeps the view's name and definition as they are until the statement runs.
      LockRelationOid(view, AccessExclusiveLock);
      caller.statement = view_statement(view, definition_by("pg_get_viewdef", view));
      caller.owner = owner_of(view);
    } else if (OidIsValid(caller.owner)) {
      caller.statement = definition_by("pg_get_functiondef", caller.address.objectId);
    } else {
      refuse_for(caller.name, action, psprintf("It depends on %s, which must be replaced.", used));
    }
    callers = lappend(callers, create<Caller>(caller));
  }
  return callers;
}

// Reading a constant can run a domain's check, so the statement gets only its owner's rights.
void redefine(const Caller& caller, const char* action) {
  const ErrorData* error = nullptr;
  as_role(caller.owner, [&] {
    // The constants must be read as they were written.
    set_for_now("array_nulls", "on");
    set_for_now("xmloption", "content");
    error = refusal_of(caller.statement);
  });
  if (error == nullptr) return;
  refuse_for(caller.name, action,
             psprintf("Its owner %s cannot define it again: %s.",
                      GetUserNameFromId(caller.owner, false), error->message),
             error->sqlerrcode == ERRCODE_INSUFFICIENT_PRIVILEGE
                 ? " Or give its owner that privilege."
                 : "");
}

void drop_replaced(const ObjectAddress& object, const char* action) {
  foreach_ptr (CatalogRow, user, users_of(object)) {
    if (user->flag("is_attached")) continue;
    refuse_for(user->text("name"), action,
               psprintf("It depends on %s, which must be replaced.",
                        getObjectDescription(&object, false)));
  }
  const Oid id = object.objectId;
  execute(object.classId == ProcedureRelationId
              ? psprintf("DROP ROUTINE %s", format_procedure_qualified(id))
              : psprintf("DROP %s %s", relation_kind_sql(id), sql_name(id)));
}

void copy_grants_comments_and_options(Oid relation, Oid successor) {
  make_private(successor);
  const List* rows = catalog_rows(
      "WITH things AS (SELECT 0 AS number, NULL::name AS name, relacl AS acl FROM pg_class "
      "WHERE oid = $1 UNION ALL "
      "SELECT attnum, attname, attacl FROM pg_attribute WHERE attrelid = $1 AND "
      "attname IN (SELECT attname FROM pg_attribute WHERE attrelid = $2)) "
      "SELECT format('GRANT %s %s ON %s TO %s %s', privilege_type, "
      "'(' || quote_ident(name) || ')', $2::regclass, "
      "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, "
      "CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END) AS statement, grantor, "
      "privilege_type, coalesce(name, '') AS column_name, number, position FROM things, "
      "aclexplode(acl) WITH ORDINALITY "
      "AS item (grantor, grantee, privilege_type, is_grantable, position) UNION ALL "
      "SELECT format('COMMENT ON %s %s%s IS %L', CASE number WHEN 0 THEN $3 ELSE 'COLUMN' END, "
      "$2::regclass, '.' || quote_ident(name), description), NULL, NULL, NULL, number, 0 "
      "FROM things JOIN pg_description "
      "ON (classoid, objoid, objsubid) = ('pg_class'::regclass, $1, number) "
      "ORDER BY number, position",
      {oid_argument(relation),
       oid_argument(successor),
       {TEXTOID, CStringGetTextDatum(relation_kind_sql(successor))}});
  // A grant keeps its grantor, so that REVOKE ... CASCADE still reaches it. One that its grantor
  // cannot make at this point becomes the owner's.
  foreach_ptr (CatalogRow, row, rows) {
    const Oid grantor = row->oid("grantor");
    const bool has_other_grantor = OidIsValid(grantor) && grantor != GetUserId();
    as_role(has_other_grantor && can_repeat_grant(*row, successor) ? grantor : GetUserId(),
            [&] { execute(row->text("statement")); });
  }
  if (const char* options = options_sql(relation)) {
    execute(psprintf("ALTER %s %s SET (%s)", relation_kind_sql(successor), sql_name(successor),
                     options));
  }
}

const ErrorData* refusal_of(const char* statement) {
  const ErrorData* error = error_of([=] { execute(statement); });
  if (error == nullptr) return nullptr;
  for (const int category :
       {ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION, ERRCODE_FEATURE_NOT_SUPPORTED,
        ERRCODE_DATA_EXCEPTION, ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION,
        ERRCODE_DEPENDENT_PRIVILEGE_DESCRIPTORS_STILL_EXIST}) {
    if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == category) return error;
  }
  ReThrowError(const_cast<ErrorData*>(error));
}

void refuse_for(const char* name, const char* action, const char* reason, const char* other_way) {
  ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
          errmsg("cannot %s because of %s", action, name), errdetail("%s", reason),
          errhint("Drop that object first, and create it again afterwards.%s", other_way));
}

const char* view_statement(Oid view, const char* query) {
  const char* options = options_sql(view);
  return psprintf("CREATE OR REPLACE VIEW %s%s AS %s", sql_name(view),
                  options == nullptr ? "" : psprintf(" WITH (%s)", options), query);
}

}  // namespace hll::pg
