#include "pg/rollup/parts.h"
#include "pg/rollup/definition.h"
#include "pg/support/catalog.h"
#include "pg/support/nodes.h"
#include "pg/support/roles.h"
#include "pg/support/spi.h"

extern "C" {
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// Views (r.ev_class) and the relations that they use (d.refobjid).
constexpr const char* kUses =
    "FROM pg_rewrite r JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid "
    "AND d.refclassid = 'pg_class'::regclass AND d.refobjid <> r.ev_class AND r.ev_type = '1'";

// The one relation next to `known`, with its owner, that has a column of this name.
Oid neighbour(Oid known, bool known_is_view, const char* column) {
  const char* near = known_is_view ? "r.ev_class" : "d.refobjid";
  const char* far = known_is_view ? "d.refobjid" : "r.ev_class";
  Oid found = InvalidOid;
  with_system_search_path([&] {
    // The oldest, should the owner have built more views on the roll-up's tables.
    if (execute(psprintf("SELECT %s %s WHERE %s = $1 AND EXISTS (SELECT FROM pg_attribute "
                         "WHERE attrelid = %s AND attname = $2::name) ORDER BY 1 LIMIT 1",
                         far, kUses, near, far),
                {oid_argument(known), {TEXTOID, CStringGetTextDatum(column)}}) == 1) {
      found = DatumGetObjectId(result_field(0, 0));
    }
  });
  return found;
}

}  // namespace

RollupParts RollupParts::of_argument(FunctionCallInfo fcinfo) {
  if (PG_ARGISNULL(0)) {
    ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("rollup must not be null"),
            errhint("Pass a roll-up's name, such as 'daily'."));
  }
  RollupParts parts{};
  parts.view = PG_GETARG_OID(0);
  parts.stored = neighbour(parts.view, true, kEventsColumn);
  parts.pending = neighbour(parts.view, true, kPendingEventsColumn);
  if (get_rel_relkind(parts.stored) != RELKIND_RELATION ||
      get_rel_relkind(parts.pending) != RELKIND_RELATION) {
    const char* name = get_rel_name(parts.view);
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("\"%s\" is not a roll-up", name == nullptr ? psprintf("%u", parts.view) : name),
            errhint("Pass the name that you gave to hll_create_rollup."));
  }
  parts.query = neighbour(parts.pending, false, kLinkColumn);
  parts.owner = owner_of(parts.view);
  if (!has_privs_of_role(GetUserId(), parts.owner)) {
    aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_VIEW, get_rel_name(parts.view));
  }
  for (const Oid part : {parts.stored, parts.pending, parts.query}) {
    if (!OidIsValid(part) || owner_of(part) == parts.owner) continue;
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("\"%s\" has another owner than its roll-up \"%s\"", get_rel_name(part),
                   get_rel_name(parts.view)),
            errhint("Run ALTER TABLE %s OWNER TO %s.", sql_name(part),
                    quote_identifier(GetUserNameFromId(parts.owner, false))));
  }
  return parts;
}

const char* row_trigger_of(Oid source, Oid query) {
  uint64 found = 0;
  with_system_search_path([&] {
    found = execute(
        "SELECT tgname::text FROM pg_trigger t "
        "JOIN pg_depend ON (classid, objid) = (t.tableoid, t.oid) "
        "WHERE tgrelid = $1 AND refobjid = $2 AND refclassid = 'pg_class'::regclass",
        {oid_argument(source), oid_argument(query)});
  });
  return found == 0 ? nullptr : TextDatumGetCString(result_field(0, 0));
}

TriggerLink TriggerLink::in(const char* condition) {
  TriggerLink link{};
  walk(static_cast<Node*>(stringToNode(condition)), [&](Node* node) {
    if (IsA(node, Const) && exprType(node) == REGCLASSOID) {
      link.query = DatumGetObjectId(castNode(Const, node)->constvalue);
      if (!OidIsValid(link.view)) link.view = link.query;
    }
    return true;
  });
  return link;
}

}  // namespace hll::pg
