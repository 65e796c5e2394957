#include <algorithm>
#include <cmath>

#include "pg/planner/iteration.h"
#include "pg/planner/n_distinct.h"

extern "C" {
#include "access/htup_details.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "catalog/indexing.h"
#include "catalog/pg_statistic.h"
#include "commands/defrem.h"
#include "common/string.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"
}

namespace hll::pg {
namespace {

constexpr const char* kOurSuffix = "e000";

AttrNumber number_of(const NDistinct& figure) { return get_attnum(figure.table, figure.column); }

// A copy, or null.
HeapTuple statistics_of(const NDistinct& figure) {
  return SearchSysCacheCopy3(STATRELATTINH, ObjectIdGetDatum(figure.table),
                             Int16GetDatum(number_of(figure)), BoolGetDatum(figure.inherited));
}

float4& stadistinct(HeapTuple statistics) {
  return reinterpret_cast<Form_pg_statistic>(GETSTRUCT(statistics))->stadistinct;
}

}  // namespace

// ANALYZE's own rule: a count above a tenth of the rows probably grows with the table.
double NDistinct::encode(double distinct, double rows) {
  if (distinct <= 0.1 * rows) return distinct;
  return -std::round(std::min(distinct / rows, 1.0) * 1e6) / 1e6;
}

const char* NDistinct::option() const {
  List* options = untransformRelOptions(get_attoptions(table, number_of(*this)));
  for (DefElem* option : ListOf<DefElem*>{options}) {
    if (strcmp(option->defname, option_name()) == 0) return defGetString(option);
  }
  return nullptr;
}

bool NDistinct::set_by_hand() const {
  const char* text = option();
  // 0 is the documented way to take an override back.
  return text != nullptr && !pg_str_endswith(text, kOurSuffix) && strtod(text, nullptr) != 0;
}

void NDistinct::append_change(StringInfo actions, double value) const {
  const char* current = option();
  const char* wanted = psprintf("%.*f%s", value < 0 ? 6 : 0, value, kOurSuffix);
  if (current == nullptr ? value == 0 : strcmp(current, wanted) == 0) return;
  appendStringInfo(actions, "%s ALTER COLUMN %s ", actions->len > 0 ? "," : "",
                   quote_identifier(column));
  if (value == 0) {
    appendStringInfo(actions, "RESET (%s)", option_name());
  } else {
    appendStringInfo(actions, "SET (%s = %s)", option_name(), wanted);
  }
}

double NDistinct::planner_estimate(double rows) const {
  HeapTuple statistics = statistics_of(*this);
  const double stored = statistics == nullptr ? 0 : stadistinct(statistics);
  if (stored == 0) return std::min<double>(rows, DEFAULT_NUM_DISTINCT);
  return stored > 0 ? stored : -stored * rows;
}

bool NDistinct::awaits_analyze() const {
  if (statistics_of(*this) != nullptr) return false;
  bool is_default = false;
  const Datum target = SysCacheGetAttr(ATTNAME, SearchSysCacheCopyAttName(table, column),
                                       Anum_pg_attribute_attstattarget, &is_default);
  return is_default || DatumGetInt16(target) != 0;
}

void NDistinct::update_statistics(double value) const {
  HeapTuple statistics = statistics_of(*this);
  if (statistics == nullptr || stadistinct(statistics) == static_cast<float4>(value)) return;
  stadistinct(statistics) = static_cast<float4>(value);
  Relation catalog = table_open(StatisticRelationId, RowExclusiveLock);
  CatalogTupleUpdate(catalog, &statistics->t_self, statistics);
  table_close(catalog, RowExclusiveLock);
}

void alter_table(Oid table, StringInfo actions) {
  if (actions->len > 0) execute(psprintf("ALTER TABLE ONLY %s%s", sql_name(table), actions->data));
}

}  // namespace hll::pg
