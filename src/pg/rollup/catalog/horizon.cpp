#include "pg/rollup/catalog/horizon.h"

namespace hll::pg {

Horizon Horizon::at(const Definition& definition, Time time) {
  Horizon horizon{time, nullptr};
  for_each_row(psprintf("SELECT %s::text", definition.period_at_sql(time)), {},
               [&](const TupleTableSlot& row) {
                 if (!row.tts_isnull[0]) {
                   horizon.first_period = TextDatumGetCString(row.tts_values[0]);
                 }
               });
  return horizon;
}

Horizon Horizon::wanted_by(const Rollup& rollup, Time now) {
  const ::Interval* expire = rollup.options().expire;
  return expire == nullptr ? Horizon{} : at(*rollup.definition, time_before(now, expire));
}

bool Horizon::has_same_period(const Horizon& other) const {
  if (first_period == nullptr || other.first_period == nullptr) {
    return first_period == other.first_period;
  }
  return strcmp(first_period, other.first_period) == 0;
}

const char* Horizon::is_unexpired_sql(const Shape& shape, const char* period) const {
  if (first_period == nullptr) return "true";
  // postgres_fdw can send this form of IS NOT TRUE.
  return psprintf("((%s) < %s::%s) IS DISTINCT FROM true", period, quote_literal_cstr(first_period),
                  format_type_be(shape.period_type()));
}

}  // namespace hll::pg
