// How an update script gives a function other arguments. No command does that, and dropping the
// function would lose its privileges, or fail for the users' objects that call it.
//
// A script declares hll_replace_function for itself, and drops it again.
#include "pg/rollup/commands/objects/catalog_rows.h"
#include "pg/rollup/commands/objects/extension_script.h"
#include "pg/rollup/commands/objects/succession.h"
#include "pg/rollup/query/owner.h"

extern "C" {
#include "catalog/pg_proc.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
}

namespace hll::pg {
namespace {

// Each grant is made by its first grantor, if that one still can, so that revoking from the grantor
// cascades as it did. A grant option comes before the grants that rest on it.
void copy_owner_and_privileges(Oid function, Oid successor) {
  const char* name = format_procedure_qualified(successor);
  const List* owners = catalog_rows("SELECT proowner::regrole FROM pg_proc WHERE oid = $1",
                                    {oid_argument(function)});
  execute(psprintf("ALTER ROUTINE %s OWNER TO %s", name,
                   static_cast<CatalogRow*>(linitial(owners))->text("proowner")));
  const char* is_same =
      "SELECT FROM pg_proc a, pg_proc b WHERE a.oid = $1 AND b.oid = $2 AND "
      "a.proacl IS NOT DISTINCT FROM b.proacl";
  if (catalog_rows(is_same, {oid_argument(function), oid_argument(successor)}) != NIL) return;

  const auto grants_on = [](Oid routine) {
    return catalog_rows(
        "SELECT grantor, is_grantable, "
        "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS grantee, "
        "has_schema_privilege(grantor, pronamespace, 'USAGE') AS can_name "
        "FROM pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner))) WHERE oid = $1",
        {oid_argument(routine)});
  };
  foreach_ptr (CatalogRow, grant, grants_on(successor)) {
    execute(psprintf("REVOKE ALL ON ROUTINE %s FROM %s", name, grant->text("grantee")));
  }
  foreach_ptr (CatalogRow, grant, grants_on(function)) {
    const Oid grantor = grant->oid("grantor");
    const bool can_grant =
        grant->flag("can_name") &&
        catalog_rows("SELECT WHERE has_function_privilege($1, $2, 'EXECUTE WITH GRANT OPTION')",
                     {oid_argument(grantor), oid_argument(successor)}) != NIL;
    as_role(can_grant ? grantor : GetUserId(), [&] {
      execute(psprintf("GRANT EXECUTE ON ROUTINE %s TO %s%s", name, grant->text("grantee"),
                       grant->flag("is_grantable") ? " WITH GRANT OPTION" : ""));
    });
  }
}

void rename_function(Oid function, const char* name) {
  execute(psprintf("ALTER ROUTINE %s RENAME TO %s", format_procedure_qualified(function), name));
}

void replace_function(Oid function, Oid successor) {
  constexpr const char* kAction = "update extension \"hll\"";
  const ObjectAddress address{ProcedureRelationId, function, 0};
  outside_extension_script([&] {
    copy_owner_and_privileges(function, successor);
    const List* callers = callers_of(address, kAction);
    const char* name = get_func_name(function);
    rename_function(function, "hll_replaced_function");
    if (strcmp(name, get_func_name(successor)) != 0) rename_function(successor, name);
    foreach_ptr (Caller, caller, callers) redefine(*caller, kAction);
  });
  // Only the script itself may drop a member of the extension.
  drop_replaced(address, kAction);
}

}  // namespace

// (function, successor) The successor takes the function's name and its calls.
HLL_FUNCTION(hll_replace_function) {
  with_spi(
      [&] { with_fixed_settings([&] { replace_function(PG_GETARG_OID(0), PG_GETARG_OID(1)); }); });
  PG_RETURN_VOID();
}

}  // namespace hll::pg
