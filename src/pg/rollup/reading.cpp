// Stored groups that no pending row can belong to are read as they are, and the others are grouped
// again with the pending rows. They are told apart by one key: those below its lowest pending value
// are untouched. Unlike a join, that cannot turn quadratic when the pending table's statistics are
// off, as they always are.
#include "pg/rollup/reading.h"
#include "pg/rollup/sql_text.h"
#include "pg/support/nodes.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"
}

namespace hll::pg {
namespace {

Oid less_than(const RollupColumn* key) {
  return lookup_type_cache(exprType(as_node(key->expression)), TYPECACHE_LT_OPR)->lt_opr;
}

// A time, since new events are recent; else the first key with an order. Null if there is none.
const RollupColumn* dividing_key(const Definition& definition) {
  const RollupColumn* ordered = nullptr;
  foreach_ptr (RollupColumn, column, definition.columns) {
    if (!column->is_key() || !OidIsValid(less_than(column))) continue;
    const Oid type = getBaseType(exprType(as_node(column->expression)));
    if (type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID) return column;
    if (ordered == nullptr) ordered = column;
  }
  return ordered;
}

const char* operator_sql(Oid operator_id) {
  HeapTuple entry = SearchSysCacheCopy1(OPEROID, ObjectIdGetDatum(operator_id));
  const auto* form = reinterpret_cast<Form_pg_operator>(GETSTRUCT(entry));
  return psprintf("OPERATOR(%s.%s)", quote_identifier(get_namespace_name(form->oprnamespace)),
                  NameStr(form->oprname));
}

}  // namespace

const char* reading_sql(const Definition& definition, Oid stored, Oid pending) {
  const char* is_untouched = "false";
  const char* is_touched = "true";
  if (const RollupColumn* key = dividing_key(definition)) {
    const char* name = quote_identifier(key->name);
    const char* lowest =
        psprintf("(SELECT p.%s FROM %s p ORDER BY 1 LIMIT 1)", name, sql_name(pending));
    // num_nulls, because IS NULL would look inside a row.
    is_untouched = psprintf("coalesce(%s %s %s, num_nulls(%s) = 0)", name,
                            operator_sql(less_than(key)), lowest, name);
    is_touched = psprintf("(%s %s %s OR %s IS NOT DISTINCT FROM NULL)", name,
                          operator_sql(get_negator(less_than(key))), lowest, name);
  }
  const char* has_pending = psprintf("EXISTS (SELECT FROM %s)", sql_name(pending));
  const char* touched = psprintf("SELECT * FROM %s WHERE %s AND %s UNION ALL SELECT * FROM %s",
                                 sql_name(stored), has_pending, is_touched, sql_name(pending));

  const auto visible = [&](auto text_of) {
    return list_of(definition, [&](const RollupColumn& column, int position) {
      return position < definition.width() ? text_of(column, position) : nullptr;
    });
  };
  return psprintf(
      "SELECT %s FROM %s WHERE NOT %s OR %s UNION ALL SELECT %s FROM (%s) merged",
      visible([](const RollupColumn& column, int) { return quote_identifier(column.name); }),
      sql_name(stored), has_pending, is_untouched,
      visible([](const RollupColumn&, int position) { return psprintf("c%d", position); }),
      merged_sql(definition, touched));
}

}  // namespace hll::pg
