#include "pg/rollup/query/portability.h"
#include "pg/support/catalog.h"
#include "pg/support/catalog_scan.h"
#include "pg/times/link.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace hll::pg {
namespace {

// Its body could call another function, which could change unnoticed.
bool is_users_code(Oid function, void* /*unused*/) {
  if (function < FirstNormalObjectId) return false;
  HeapTuple entry = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
  if (entry == nullptr) return true;
  const Oid language = form_of<FormData_pg_proc>(entry).prolang;
  ReleaseSysCache(entry);
  return language != ClanguageId && language != INTERNALlanguageId;
}

// The text of a float or bytea follows a setting, and so does that of any type that holds one.
bool has_fixed_text(Node* value) {
  switch (getBaseType(exprType(value))) {
    case TEXTOID:
    case VARCHAROID:
    case INT2OID:
    case INT4OID:
    case INT8OID:
    case NUMERICOID:
    case BOOLOID:
    case UUIDOID:
    case JSONBOID: return true;
    default: return false;
  }
}

// What an abbreviation such as IST means depends on the settings. Null stands for no zone.
bool is_fixed_zone(Node* zone) {
  if (zone == nullptr) return true;
  const char* name = word_in(zone);
  return strchr(name, '/') != nullptr || has_name(name, {"utc", "gmt"});
}

bool follows_setting(Node* node) {
  if (IsA(node, CoerceViaIO)) return !has_fixed_text(as_node(castNode(CoerceViaIO, node)->arg));
  if (!IsA(node, FuncExpr)) return false;
  const FuncExpr* call = castNode(FuncExpr, node);
  const int zone = zone_argument_of({call->funcid, call->inputcollid, call->args});
  return zone >= 0 && !is_fixed_zone(static_cast<Node*>(list_nth(call->args, zone)));
}

}  // namespace

bool calls_users_code(Node* expressions) {
  return has_node(expressions,
                  [](Node* node) { return check_functions_in_node(node, is_users_code, nullptr); });
}

// Planning shows the cast behind an operator such as text || float, but hides inlined functions.
bool may_differ_for_reader(Node* expressions) {
  return calls_users_code(expressions) ||
         has_node(eval_const_expressions(nullptr, expressions), follows_setting);
}

const char* why_unfit_for_readers(Node* value, const ShapeColumn& column) {
  if (may_differ_for_reader(value)) {
    return "calls a function of yours, or has a cast or a zone that follows a setting";
  }
  if (column.is_key() &&
      !are_equal_values_identical(column.type, column.type_modifier, column.collation)) {
    return "has a type whose equal values can differ";
  }
  return nullptr;
}

}  // namespace hll::pg
