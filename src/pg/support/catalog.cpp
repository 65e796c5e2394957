#include <algorithm>

#include "pg/support/calls.h"
#include "pg/support/catalog.h"

extern "C" {
#include "access/htup_details.h"
#include "access/nbtree.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "nodes/primnodes.h"
#include "utils/acl.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/typcache.h"
}

namespace hll::pg {

Oid own_function(const char* name, std::initializer_list<Oid> argument_types) {
  const Oid extension = get_extension_oid("hll", true);
  if (!OidIsValid(extension)) return InvalidOid;
  Oid found = InvalidOid;
  CatCList* namesakes = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
  for (int i = 0; i < namesakes->n_members; ++i) {
    const auto* function = reinterpret_cast<Form_pg_proc>(GETSTRUCT(&namesakes->members[i]->tuple));
    const Oid* types = function->proargtypes.values;
    if (std::equal(types, types + function->pronargs, argument_types.begin(),
                   argument_types.end()) &&
        getExtensionOfObject(ProcedureRelationId, function->oid) == extension) {
      found = function->oid;
    }
  }
  ReleaseCatCacheList(namesakes);
  return found;
}

const char* own_name(const char* name) {
  const Oid schema = get_func_namespace(own_function("hll_pack", {INTERNALOID}));
  return quote_qualified_identifier(get_namespace_name(schema), name);
}

PGFunction own_code(Oid function) {
  if (function < FirstNormalObjectId || strncmp(get_func_name(function), "hll_", 4) != 0) {
    return nullptr;
  }
  FmgrInfo info;
  fmgr_info(function, &info);
  return info.fn_addr;
}

bool has_execute_right(Oid role, Oid function) {
  return object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE) == ACLCHECK_OK;
}

bool may_call(Oid function) {
  const Datum schema = ObjectIdGetDatum(get_func_namespace(function));
  return DatumGetBool(
             DirectFunctionCall2(has_schema_privilege_id, schema, CStringGetTextDatum("USAGE"))) &&
         has_execute_right(GetUserId(), function);
}

bool is_named(Oid function, std::initializer_list<const char*> names) {
  return has_name(get_func_name(function), names);
}

bool is_function_of(const char* extension_name, Oid function, const char* name) {
  if (function < FirstNormalObjectId || !is_named(function, {name})) return false;
  const Oid extension = getExtensionOfObject(ProcedureRelationId, function);
  return OidIsValid(extension) && extension == get_extension_oid(extension_name, true);
}

bool is_own_function(Oid function, const char* name) {
  return is_function_of("hll", function, name);
}

bool is_own_call(const Node* node, const char* name) {
  return node != nullptr && IsA(node, FuncExpr) &&
         is_own_function(reinterpret_cast<const FuncExpr*>(node)->funcid, name);
}

bool are_equal_values_identical(Oid type, int32 type_modifier, Oid collation) {
  const Oid base = getBaseTypeAndTypmod(type, &type_modifier);
  // Equality ignores its trailing spaces, so only a length makes them the same.
  if (base == BPCHAROID) return type_modifier >= 0 && get_collation_isdeterministic(collation);
  // Equal numbers differ only in their scale.
  if (base == NUMERICOID) return type_modifier >= 0;
  const TypeCacheEntry* entry = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY);
  const Oid test = get_opfamily_proc(entry->btree_opf, entry->btree_opintype, entry->btree_opintype,
                                     BTEQUALIMAGE_PROC);
  return OidIsValid(test) && DatumGetBool(OidFunctionCall1Coll(
                                 test, collation, ObjectIdGetDatum(entry->btree_opintype)));
}

char* bare_type_name(Oid type) {
  HeapTuple entry = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
  if (entry == nullptr) elog(ERROR, "cache lookup failed for type %u", type);
  char* name = pstrdup(NameStr(reinterpret_cast<Form_pg_type>(GETSTRUCT(entry))->typname));
  ReleaseSysCache(entry);
  return name;
}

Oid owner_of(Oid relation) {
  HeapTuple entry = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
  if (entry == nullptr) return InvalidOid;
  const Oid owner = reinterpret_cast<Form_pg_class>(GETSTRUCT(entry))->relowner;
  ReleaseSysCache(entry);
  return owner;
}

Oid current_file_of(Oid table) {
  HeapTuple entry = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
  if (entry == nullptr) return InvalidOid;
  const Oid file = reinterpret_cast<Form_pg_class>(GETSTRUCT(entry))->relfilenode;
  ReleaseSysCache(entry);
  return file;
}

Oid owner_of_function(Oid function) {
  HeapTuple entry = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
  if (entry == nullptr) elog(ERROR, "cache lookup failed for function %u", function);
  const Oid owner = reinterpret_cast<Form_pg_proc>(GETSTRUCT(entry))->proowner;
  ReleaseSysCache(entry);
  return owner;
}

bool has_no_nulls(Oid table, AttrNumber column) {
  if (column <= 0) return false;
  Relation relation = table_open(table, AccessShareLock);
#if PG_VERSION_NUM >= 180000
  const bool is_checked =
      TupleDescCompactAttr(RelationGetDescr(relation), column - 1)->attnullability ==
      ATTNULLABLE_VALID;
#else
  const bool is_checked = TupleDescAttr(RelationGetDescr(relation), column - 1)->attnotnull;
#endif
  table_close(relation, NoLock);
  return is_checked;
}

int width_without_dropped_end(TupleDesc table) {
  int width = table->natts;
  while (width > 0 && TupleDescAttr(table, width - 1)->attisdropped) --width;
  return width;
}

AttrMap* column_map(Oid table, Relation partition) {
  // The partition's lock keeps the table's columns as they are. Asking for the table's could
  // deadlock.
  Relation parent = RelationIdGetRelation(table);
#if PG_VERSION_NUM >= 160000
  AttrMap* map =
      build_attrmap_by_name(RelationGetDescr(partition), RelationGetDescr(parent), false);
#else
  AttrMap* map = build_attrmap_by_name(RelationGetDescr(partition), RelationGetDescr(parent));
#endif
  RelationClose(parent);
  return map;
}

}  // namespace hll::pg
