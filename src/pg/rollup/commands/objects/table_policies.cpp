#include "pg/rollup/commands/objects/table_policies.h"
#include "pg/rollup/commands/objects/catalog_rows.h"
#include "pg/rollup/commands/objects/succession.h"

namespace hll::pg {

// A policy may read the roll-up's other parts, and would keep those from being dropped. The
// extension's own comes along, since it says who enabled row-level security.
List* take_policies(Oid table) {
  List* policies = catalog_rows(
      "SELECT pg_describe_object(tableoid, oid, 0) AS name, "
      "format('DROP POLICY %I ON %s', polname, $1::regclass) AS removal, "
      "format('CREATE POLICY %I ON %s AS %s FOR %s TO %s %s %s; COMMENT ON POLICY %1$I ON %2$s IS "
      "%8$L', polname, $1::regclass, "
      "CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END, "
      "CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' "
      "WHEN 'd' THEN 'DELETE' ELSE 'ALL' END, "
      "(SELECT string_agg(CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END, ', ') "
      "FROM unnest(polroles) role), 'USING (' || pg_get_expr(polqual, polrelid) || ')', "
      "'WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')', "
      "obj_description(oid, 'pg_policy')) AS statement "
      "FROM pg_policy WHERE polrelid = $1 UNION ALL "
      "SELECT 'row-level security on ' || $1::regclass::text, NULL, "
      "format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', $1::regclass) FROM pg_class "
      "WHERE oid = $1 AND relrowsecurity",
      {oid_argument(table)});
  foreach_ptr (CatalogRow, policy, policies) {
    if (const char* removal = policy->text("removal")) execute(removal);
  }
  return policies;
}

void restore_policies(const List* policies, const char* action) {
  foreach_ptr (CatalogRow, policy, policies) {
    if (const ErrorData* error = refusal_of(policy->text("statement"))) {
      refuse_for(policy->text("name"), action,
                 psprintf("It does not fit the new columns: %s.", error->message));
    }
  }
}

}  // namespace hll::pg
