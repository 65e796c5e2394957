#include "pg/rollup/refresh/folding.h"
#include "core/exact/stored_set.h"
#include "pg/rollup/catalog/row_set.h"
#include "pg/rollup/count/weighted_sql.h"
#include "pg/rollup/refresh/expiry.h"
#include "pg/rollup/refresh/schedule.h"
#include "pg/support/places.h"

namespace hll::pg {
namespace {

// About what WAL takes to insert a row and delete its predecessor, beside the row's measures.
constexpr int64 kPendingRowBytes = 200;
constexpr int64 kStoredRowBytes = 500;  // With its index entries.
// A refresh may write this much for each event that it stores. The event itself took more.
constexpr int64 kBytesPerEvent = 40;
// Reads merge each of them.
constexpr int64 kMostFoldedRows = 1000;

bool has_only_plain_insertions(const Rollup& rollup, const Survey& survey) {
  return survey.doubt.is_empty() && !survey.is_polled && !survey.refresh_would_help() &&
         !survey.has_pending_history && !survey.has_ambiguous_periods &&
         survey.earliest_arrival > survey.history_until && !survey.has_other_origins &&
         !survey.state.was_rewritten && !rollup.description.has_3_2_tables &&
         advanced_horizon(rollup, survey.state.horizon) == nullptr;
}

// The size that a value has in its table, which takes no detoasting.
const char* measure_bytes_sql(const Shape& shape) {
  StringInfo sql = makeStringInfo();
  appendStringInfoChar(sql, '0');
  for (int i = 0; i < shape.width(); ++i) {
    if (!shape.column(i).is_key()) {
      appendStringInfo(sql, " + coalesce(pg_column_size(c%d), 0)", i + 1);
    }
  }
  return sql->data;
}

// A query of the pending rows: the place, the hash of the keys, the size, and whether it is due.
const char* sized_rows_sql(const Rollup& rollup) {
  return psprintf("SELECT *, moment <> " INT64_FORMAT
                  " OR 2 * bytes <= sum(bytes) OVER (PARTITION BY hash ORDER BY bytes) AS is_due "
                  "FROM (SELECT ctid AS place, %s AS hash, %s AS bytes, moment FROM %s) sized",
                  kFoldedMoment, rollup.shape.key_hash_sql(), measure_bytes_sql(rollup.shape),
                  rollup.pending_sql());
}

}  // namespace

bool is_worth_folding(const Rollup& rollup, const Survey& survey) {
  if (!has_only_plain_insertions(rollup, survey) || has_gone_quiet(survey)) return false;
  // The largest of a group's rows has most of its size, if the others are single events.
  const char* query = psprintf(
      "WITH changed AS (SELECT hash, max(bytes) FILTER (WHERE is_due) AS bytes, "
      "sum(bytes) AS all_bytes, count(*) FILTER (WHERE NOT is_due) AS waiting FROM (%s) rows GROUP "
      "BY 1) "
      "SELECT count(*), sum(bytes), (SELECT sum(" INT64_FORMAT
      " + %s) FROM %s WHERE %s = ANY (ARRAY(SELECT hash FROM changed))), max(all_bytes), "
      "sum(waiting)::bigint "
      "FROM changed",
      sized_rows_sql(rollup), kStoredRowBytes, measure_bytes_sql(rollup.shape), rollup.stored_sql(),
      rollup.shape.key_hash_sql());
  bool is_worth_it = false;
  const auto weigh = [&](const TupleTableSlot& row) {
    const int64 groups = DatumGetInt64(row.tts_values[0]);
    const int64 to_fold = groups * kPendingRowBytes + DatumGetInt64(field_in(row, 1).value);
    const int64 to_store = DatumGetInt64(field_in(row, 2).value);
    // Only a refresh can split a large set.
    const bool fits_row = DatumGetInt64(field_in(row, 3).value) <= int64{stored_set::kPartBytes};
    const int64 rows_left = groups + DatumGetInt64(field_in(row, 4).value);
    is_worth_it = fits_row && to_store > kBytesPerEvent * survey.pending_events &&
                  2 * to_fold < to_store && rows_left <= kMostFoldedRows;
  };
  with_index_scans([&] { for_each_row(query, {}, weigh, Planning::kKept); });
  return is_worth_it;
}

void fold_pending_rows(const Rollup& rollup) {
  const Shape& shape = rollup.shape;
  const WeightedSum sum(shape, "live");
  RowSet folded("hll_folded", rollup);
  GroupRow row(shape, rollup.origin);
  row.set_kind(RowKind::kLive);
  row.set(kMoment, Int64GetDatum(kFoldedMoment));
  Places due;
  for_each_row(
      psprintf("SELECT place FROM (%s) rows WHERE is_due", sized_rows_sql(rollup)), {},
      [&](const TupleTableSlot& found) { due.add(place_in(found.tts_values[0])); },
      Planning::kKept);
  due.sort();
  const char* query = psprintf(
      "SELECT %s FROM (SELECT %s, %s FROM (SELECT *, 1 AS live FROM %s WHERE ctid = ANY ($1)) "
      "weighed GROUP BY %s) groups",
      sum.results_sql(), shape.keys_sql(), sum.aggregates_sql(), rollup.pending_sql(),
      shape.keys_sql());
  const auto take = [&](const TupleTableSlot& group) {
    row.load(group, 0);
    folded.add(row);
  };
  for_each_row(query, {due.argument()}, take);
  const char* pending = sql_name(rollup.description.pending);
  execute_in_snapshot(psprintf("DELETE FROM %s WHERE ctid = ANY ($1)", pending), {due.argument()});
  execute_in_snapshot(psprintf("INSERT INTO %s TABLE %s", pending, folded.name()));
  folded.close();
}

}  // namespace hll::pg
