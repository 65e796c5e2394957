#include <algorithm>
#include <iterator>

#include "pg/rollup/query/shape.h"
#include "pg/support/catalog.h"

extern "C" {
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
}

namespace hll::pg {
namespace {

// In the order of ColumnRole. From "sum" on, all but "avg" also name the aggregate that merges such
// a column.
constexpr const char* kRoleNames[] = {"key",      "time",     "events",  "count",
                                      "distinct", "sum",      "avg",     "min",
                                      "max",      "bool_and", "bool_or", "hll_union_agg"};

bool find_role(const char* name, ColumnRole* role) {
  const auto* found = std::find_if(std::begin(kRoleNames), std::end(kRoleNames),
                                   [=](const char* each) { return strcmp(each, name) == 0; });
  *role = static_cast<ColumnRole>(found - kRoleNames);
  return found != std::end(kRoleNames);
}

}  // namespace

bool find_role_merged_by(const char* aggregate, ColumnRole* role) {
  return find_role(aggregate, role) && *role >= ColumnRole::kSum;
}

const char* merging_aggregate_sql(ColumnRole role) {
  Assert(role >= ColumnRole::kMin);
  const char* name = kRoleNames[static_cast<int>(role)];
  return role == ColumnRole::kSketch ? own_name(name) : name;
}

const char* ShapeColumn::declaration_sql() const {
  if (!OidIsValid(collation)) return type_sql();
  return psprintf("%s COLLATE %s", type_sql(), generate_collation_name(collation));
}

void Shape::add(const ShapeColumn& column) {
  if (column.role == ColumnRole::kEvents) events_index_ = width();
  if (column.role == ColumnRole::kTimeKey) time_key_index_ = width();
  columns_ = lappend(columns_, create<ShapeColumn>(column));
}

const char* Shape::roles_text() const {
  return list([](const ShapeColumn& each, int /*position*/) {
    const char* text = kRoleNames[static_cast<int>(each.role)];
    for (const int helper : {each.count_column, each.sum_column}) {
      if (helper > 0) text = psprintf("%s %d", text, helper);
    }
    return text;
  });
}

bool Shape::parse(const char* roles, TupleDesc table, Shape* shape) {
  *shape = {};
  char* rest = nullptr;
  for (char* item = strtok_r(pstrdup(roles), ",", &rest); item != nullptr;
       item = strtok_r(nullptr, ",", &rest)) {
    if (shape->width() == table->natts) return false;
    char* name = item + strspn(item, " ");
    char* helpers = name + strcspn(name, " ");
    const FormData_pg_attribute* form = TupleDescAttr(table, shape->width());
    ShapeColumn column{{},
                       0,
                       0,
                       pstrdup(NameStr(form->attname)),
                       form->atttypid,
                       form->atttypmod,
                       form->attcollation};
    char* next = nullptr;
    column.count_column = static_cast<int>(strtol(helpers, &next, 10));
    column.sum_column = static_cast<int>(strtol(next, nullptr, 10));
    *helpers = '\0';
    if (!find_role(name, &column.role) || form->attisdropped) return false;
    shape->add(column);
  }
  return shape->events_index_ > 0 && shape->column(shape->events_index_).type == INT8OID;
}

bool Shape::has_column(ColumnRole role) const {
  bool found = false;
  foreach_ptr (ShapeColumn, each, columns_) found |= each->role == role;
  return found;
}

bool Shape::is_helper_of_sum(int index) const {
  foreach_ptr (ShapeColumn, each, columns_) {
    if (each->role == ColumnRole::kSum && each->count_column == index + 1) return true;
  }
  return false;
}

int Shape::distinct_count_over(int index) const {
  for (int i = 0; i < width(); ++i) {
    if (column(i).role == ColumnRole::kDistinctCount && column(i).sum_column == index + 1) return i;
  }
  return -1;
}

const char* Shape::measure_name(int index) const {
  const int count = distinct_count_over(index);
  return column(count >= 0 ? count : index).name;
}

const char* Shape::columns_sql() const { return list(numbered_column); }

const char* Shape::keys_sql() const {
  return list([](const ShapeColumn& each, int position) {
    return each.is_key() ? numbered_column(each, position) : nullptr;
  });
}

Oid Shape::period_type() const {
  return has_time_key() ? getBaseType(column(time_key_index_).type) : DATEOID;
}

const char* Shape::period_sql() const {
  if (!has_time_key()) return "NULL::date";
  return psprintf("c%d::%s", time_key_index_ + 1, format_type_be(period_type()));
}

}  // namespace hll::pg
