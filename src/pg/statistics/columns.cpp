#include <algorithm>

#include "pg/statistics/columns.h"
#include "pg/support/catalog.h"
#include "pg/values/value_hasher.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

Column column_at(Relation table, int index) {
  const FormData_pg_attribute* column = TupleDescAttr(RelationGetDescr(table), index);
  return {pstrdup(NameStr(column->attname)),
          !is_virtual(column) && ValueHasher::supports(column->atttypid, column->attcollation)};
}

int index_of_column(Relation table, Datum name, bool is_null) {
  const char* spelled = is_null ? nullptr : TextDatumGetCString(name);
  const int number = is_null ? 0 : get_attnum(RelationGetRelid(table), spelled);
  if (number > 0) return number - 1;
  ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
          errmsg("column %s of relation \"%s\" does not exist",
                 is_null ? "NULL" : psprintf("\"%s\"", spelled), RelationGetRelationName(table)),
          errhint("Give each name as it is stored, without quotes. NULL in place of the array "
                  "means all columns."));
}

}  // namespace

Columns Columns::of(Relation table, ArrayType* names) {
  TupleDesc shape = RelationGetDescr(table);
  Columns columns{allocate_zeroed<Column>(shape->natts), 0};
  auto* taken = allocate_zeroed<bool>(shape->natts);
  const auto take = [&](int index) {
    if (taken[index] || TupleDescAttr(shape, index)->attisdropped) return;
    taken[index] = true;
    columns.items[columns.count++] = column_at(table, index);
  };
  if (names == nullptr) {
    for (int i = 0; i < shape->natts; ++i) take(i);
  } else {
    ArrayIterator iterator = array_create_iterator(names, 0, nullptr);
    Datum name = 0;
    bool is_null = false;
    while (array_iterate(iterator, &name, &is_null)) {
      CHECK_FOR_INTERRUPTS();
      take(index_of_column(table, name, is_null));
    }
  }
  return columns;
}

Columns Columns::only_countable() const {
  auto* kept = allocate_zeroed<Column>(count);
  const Column* last = std::copy_if(begin(), end(), kept, [](Column c) { return c.countable; });
  return {kept, static_cast<int>(last - kept)};
}

const char* Columns::as_sql() const {
  StringInfo list = makeStringInfo();
  for (const Column& column : *this) {
    appendStringInfo(list, "%s%s", list->len > 0 ? ", " : "", quote_identifier(column.name));
  }
  return list->data;
}

}  // namespace hll::pg
