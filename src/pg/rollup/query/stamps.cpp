#include "pg/rollup/query/stamps.h"
#include "pg/support/catalog.h"
#include "pg/support/catalog_scan.h"
#include "pg/support/nodes.h"

extern "C" {
#include "access/transam.h"
#include "catalog/indexing.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"
}

namespace hll::pg {
namespace {

bool add_function(Oid function, void* stamp) {
  if (function < FirstNormalObjectId) return false;
  HeapTuple entry = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
  if (entry == nullptr) elog(ERROR, "cache lookup failed for function %u", function);
  static_cast<Stamp*>(stamp)->add(form_of<FormData_pg_proc>(entry).proisstrict);
  for (const int column : {Anum_pg_proc_prosrc, Anum_pg_proc_probin, Anum_pg_proc_prosqlbody,
                           Anum_pg_proc_proargdefaults, Anum_pg_proc_proconfig}) {
    bool is_null = false;
    const Datum value = SysCacheGetAttr(PROCOID, entry, column, &is_null);
    static_cast<Stamp*>(stamp)->add(is_null ? 0 : datum_image_hash(value, false, -1));
  }
  ReleaseSysCache(entry);
  return false;
}

void add_type(Oid type, Stamp* stamp) {
  check_stack_depth();
  if (type < FirstNormalObjectId) return;
  type = getBaseType(type);
  if (type_is_array(type)) add_type(get_element_type(type), stamp);
  if (type_is_multirange(type)) add_type(get_multirange_range(type), stamp);
  if (type_is_range(type)) add_type(get_range_subtype(type), stamp);
  if (type_is_enum(type)) {
    for_each_catalog_row(EnumRelationId, EnumTypIdSortOrderIndexId, {type}, [&](HeapTuple label) {
      stamp->add_text(NameStr(form_of<FormData_pg_enum>(label).enumlabel));
    });
  }
  if (get_typtype(type) != TYPTYPE_COMPOSITE) return;
  TupleDesc fields = lookup_rowtype_tupdesc_copy(type, -1);
  for (int i = 0; i < fields->natts; ++i) {
    stamp->add(TupleDescAttr(fields, i)->atttypid);
    add_type(TupleDescAttr(fields, i)->atttypid, stamp);
  }
}

}  // namespace

uint64 version_of(HeapTuple tuple) {
  const uint64 place = uint64{ItemPointerGetBlockNumber(&tuple->t_self)} << 16U |
                       ItemPointerGetOffsetNumber(&tuple->t_self);
  return hash_pair(ValueClass::kRow, HeapTupleHeaderGetRawXmin(tuple->t_data), place);
}

void add_meaning_of(const Definition& definition, Stamp* stamp) {
  stamp->add_text(nodeToString(definition.expressions()));
  foreach_ptr (Node, expression, castNode(List, definition.expressions())) {
    // Groups of an enum's values hold whatever their labels are.
    if (IsA(expression, Var) && type_is_enum(getBaseType(exprType(expression)))) continue;
    walk(expression, [&](Node* node) {
      check_functions_in_node(node, add_function, stamp);
      if (IsA(node, Var) || IsA(node, Const) || IsA(node, FuncExpr) || IsA(node, RowExpr)) {
        add_type(exprType(node), stamp);
      }
      return true;
    });
  }
}

}  // namespace hll::pg
