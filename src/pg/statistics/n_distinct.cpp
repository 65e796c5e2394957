#include <algorithm>
#include <cmath>

#include "pg/statistics/n_distinct.h"

extern "C" {
#include "access/htup_details.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_statistic.h"
#include "commands/defrem.h"
#include "commands/vacuum.h"
#include "common/string.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"
}

namespace hll::pg {
namespace {

constexpr const char* kOurSuffix = "e000";
constexpr double kRowsForEachStatistic = 300;

AttrNumber number_of(const NDistinct& figure) { return get_attnum(figure.table, figure.column); }

HeapTuple copy_of_column(Oid table, AttrNumber number) {
  return SearchSysCacheCopy2(ATTNUM, ObjectIdGetDatum(table), Int16GetDatum(number));
}

// A copy, or null.
HeapTuple statistics_of(const NDistinct& figure) {
  return SearchSysCacheCopy3(STATRELATTINH, ObjectIdGetDatum(figure.table),
                             Int16GetDatum(number_of(figure)), BoolGetDatum(figure.inherited));
}

float4& stadistinct(HeapTuple statistics) {
  return reinterpret_cast<Form_pg_statistic>(GETSTRUCT(statistics))->stadistinct;
}

int statistics_target(Oid table, AttrNumber number) {
  bool is_null = false;
  const int16 target = DatumGetInt16(SysCacheGetAttr(ATTNUM, copy_of_column(table, number),
                                                     Anum_pg_attribute_attstattarget, &is_null));
  return is_null || target < 0 ? default_statistics_target : target;
}

// Not by ALTER TABLE, which is refused to some who may ANALYZE, and while a query has the table
// open. A null `text` removes the option.
void write_option(const NDistinct& figure, char* text) {
  const AttrNumber number = number_of(figure);
  auto* value = text == nullptr ? nullptr : reinterpret_cast<Node*>(makeString(text));
  List* change = lappend(NIL, makeDefElem(pstrdup(figure.option_name()), value, -1));
  Datum options = transformRelOptions(get_attoptions(figure.table, number), change, nullptr,
                                      nullptr, false, text == nullptr);
  bool is_null = options == 0;
  int field = Anum_pg_attribute_attoptions;
  Relation catalog = table_open(AttributeRelationId, RowExclusiveLock);
  HeapTuple column =
      heap_modify_tuple_by_cols(copy_of_column(figure.table, number), RelationGetDescr(catalog), 1,
                                &field, &options, &is_null);
  CatalogTupleUpdate(catalog, &column->t_self, column);
  table_close(catalog, RowExclusiveLock);
}

void write_statistics(const NDistinct& figure, double value) {
  HeapTuple statistics = statistics_of(figure);
  if (statistics == nullptr) return;
  stadistinct(statistics) = static_cast<float4>(value);
  Relation catalog = table_open(StatisticRelationId, RowExclusiveLock);
  CatalogTupleUpdate(catalog, &statistics->t_self, statistics);
  table_close(catalog, RowExclusiveLock);
}

}  // namespace

double sample_rows(Relation table) {
  int highest = 0;
  for (int i = 0; i < RelationGetNumberOfAttributes(table); ++i) {
    if (TupleDescAttr(RelationGetDescr(table), i)->attisdropped) continue;
    highest = std::max(highest, statistics_target(RelationGetRelid(table), i + 1));
  }
  return kRowsForEachStatistic * highest;
}

// ANALYZE's own rule: a count above a tenth of the rows probably grows with the table.
double NDistinct::encode(double distinct, double rows) {
  if (distinct <= 0.1 * rows) return distinct;
  return -std::round(std::min(distinct / rows, 1.0) * 1e6) / 1e6;
}

const char* NDistinct::option() const {
  List* options = untransformRelOptions(get_attoptions(table, number_of(*this)));
  foreach_ptr (DefElem, option, options) {
    if (strcmp(option->defname, option_name()) == 0) return defGetString(option);
  }
  return nullptr;
}

double NDistinct::value() const {
  const char* text = option();
  return text == nullptr ? 0 : strtod(text, nullptr);
}

bool NDistinct::pinned() const {
  const char* text = option();
  return text != nullptr && pg_str_endswith(text, kOurSuffix);
}

void NDistinct::pin(double value) const {
  write_option(*this,
               value == 0 ? nullptr : psprintf("%.*f%s", value < 0 ? 6 : 0, value, kOurSuffix));
  write_statistics(*this, value);
  CommandCounterIncrement();
}

bool NDistinct::has_statistics() const { return statistics_of(*this) != nullptr; }

bool NDistinct::gets_statistics() const { return statistics_target(table, number_of(*this)) > 0; }

double NDistinct::planner_estimate(double rows) const {
  HeapTuple statistics = statistics_of(*this);
  const double stored = statistics == nullptr ? 0 : stadistinct(statistics);
  if (stored == 0) return std::min<double>(rows, DEFAULT_NUM_DISTINCT);
  return stored > 0 ? stored : -stored * rows;
}

}  // namespace hll::pg
