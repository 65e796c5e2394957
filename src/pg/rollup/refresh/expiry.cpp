#include "pg/rollup/refresh/expiry.h"
#include "pg/rollup/source/polling.h"

extern "C" {
#include "access/xact.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {

const Horizon* advanced_horizon(const Rollup& rollup, const Horizon& last) {
  if (rollup.options().expire == nullptr) return nullptr;
  const Time time = time_ago(rollup.options().expire);
  if (last.first_period != nullptr && time <= last.time) return nullptr;
  const Horizon next = Horizon::at(*rollup.definition, time);
  return next.first_period == nullptr || next.has_same_period(last) ? nullptr
                                                                    : create<Horizon>(next);
}

void drop_expired_groups(const Rollup& rollup, const Horizon& horizon) {
  if (horizon.first_period == nullptr) return;
  with_index_scans([&] {
    execute_in_snapshot(psprintf(
        "DELETE FROM %s WHERE %s < %s::%s", sql_name(rollup.description.stored),
        sql_name_of_column(rollup.description.stored, rollup.shape.time_key_index() + 1),
        quote_literal_cstr(horizon.first_period), format_type_be(rollup.shape.period_type())));
  });
}

void report_expiring_history(const Rollup& rollup) {
  if (rollup.definition == nullptr) return;
  const Horizon horizon = Horizon::wanted_by(rollup, GetCurrentTransactionStartTimestamp());
  if (horizon.first_period == nullptr) return;
  // Polling does not see retention take the events that it has counted.
  const char* is_history =
      has_kind_sql(is_polled(rollup)
                       ? +[](RowKind kind) { return holds_history(kind) || kind == RowKind::kLive; }
                       : holds_history);
  int64 events = 0;
  for (const char* table : {rollup.stored_sql(), rollup.pending_sql()}) {
    execute(psprintf("SELECT sum(%s)::bigint FROM %s WHERE %s AND NOT %s",
                     rollup.shape.events_sql(), table, is_history,
                     horizon.is_unexpired_sql(rollup.shape, rollup.shape.period_sql())));
    events += DatumGetInt64(result_field(0, 0));
  }
  if (events == 0) return;
  ereport(
      NOTICE,
      errmsg("roll-up \"%s\" is about to drop %lld events of history, from the periods before %s",
             rollup.name, static_cast<long long>(events), horizon.first_period),
      errdetail("Its next refresh drops them for good."));
}

}  // namespace hll::pg
