#include "pg/rollup/refresh/expiry.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace hll::pg {

Horizon horizon_at(const Definition& definition, Time time) {
  Horizon horizon{time, nullptr};
  for_each_row(psprintf("SELECT %s::text", definition.period_at_sql(time)), {},
               [&](const TupleTableSlot& row) {
                 if (!row.tts_isnull[0]) {
                   horizon.first_period = TextDatumGetCString(row.tts_values[0]);
                 }
               });
  return horizon;
}

const Horizon* advanced_horizon(const Rollup& rollup, const Horizon& last) {
  if (rollup.options().expire == nullptr) return nullptr;
  const Time time = time_ago(rollup.options().expire);
  if (last.first_period != nullptr && time <= last.time) return nullptr;
  const Horizon next = horizon_at(*rollup.definition, time);
  const bool is_new =
      next.first_period != nullptr &&
      (last.first_period == nullptr || strcmp(next.first_period, last.first_period) != 0);
  return is_new ? create<Horizon>(next) : nullptr;
}

void drop_expired_groups(const Rollup& rollup, const Horizon& horizon) {
  if (horizon.first_period == nullptr) return;
  with_index_scans([&] {
    execute_in_snapshot(psprintf(
        "DELETE FROM %s WHERE %s < %s::%s", sql_name(rollup.description.stored),
        quote_identifier(
            get_attname(rollup.description.stored, rollup.shape.time_key_index() + 1, false)),
        quote_literal_cstr(horizon.first_period), format_type_be(rollup.shape.period_type())));
  });
}

}  // namespace hll::pg
