#include "pg/rollup/count/settlement.h"
#include "pg/rollup/count/missed_changes.h"
#include "pg/rollup/count/reloads.h"
#include "pg/rollup/count/weighted_sql.h"

namespace hll::pg {

Settlement::Settlement(const Rollup& rollup, const Survey& survey, const TimeSet& distrusted)
    : rollup_(rollup), survey_(survey), doubt_(survey.doubt), suspended_(rollup.shape) {
  for (const TimeSpan span : distrusted) doubt_.add(span);
}

// New events usually come after all history, which rules a reload out at no cost.
bool Settlement::may_have_reloads(const Evidence& evidence) const {
  return rollup_.shape.has_time_key() && rollup_.options().expects_reloads() &&
         (!evidence.findings.is_empty() || survey_.earliest_added <= survey_.history_until);
}

void Settlement::run(RowSink sink) {
  if (!survey_.has_pending_rows() && doubt_.is_empty()) return;
  Evidence evidence(rollup_, survey_);
  if (!doubt_.is_empty()) evidence.recount(doubt_);
  evidence.find_affected_rows();

  Periods ambiguous(rollup_.shape);
  Periods reloaded(rollup_.shape);
  const bool had_counts =
      evidence.has_stored_rows || survey_.has_pending_rows() || survey_.history_until >= kNullTime;
  if (!doubt_.is_empty() && had_counts && rollup_.options().keeps_history &&
      (survey_.is_polled || !survey_.has_only_new_meaning)) {
    judge_missed_changes(&evidence, &ambiguous);
  }
  if (may_have_reloads(evidence)) find_reloads(&evidence, &ambiguous, &reloaded, sink);
  if (ambiguous.count() + reloaded.count() > 0) {
    // These show the table's rows alone, and a live sketch may still hold retired values.
    Periods both(rollup_.shape);
    both.add_all(ambiguous);
    both.add_all(reloaded);
    evidence.recount(both);
    evidence.find_affected_rows();
  }
  merge(evidence, ambiguous, reloaded, sink);
  replaced_ = evidence.affected;
  has_read_source_ = !evidence.region.is_empty();
  lost_events_ = evidence.lost_events;
  evidence.close();
}

Time Settlement::history_until() {
  Time latest = survey_.history_until;
  for_each_new_row([&](const GroupRow& row) {
    if (row.kind() == RowKind::kHistory) latest = std::max(latest, row.span().latest);
  });
  return latest;
}

// Makes each affected group anew, as its live events, its history, and the total of both. Polling
// keeps the live events that are sealed in a row of their own.
void Settlement::merge(const Evidence& evidence, const Periods& ambiguous, const Periods& reloaded,
                       RowSink sink) {
  const Shape& shape = rollup_.shape;
  const WeightedSum live(shape, "live");
  const WeightedSum history(shape, "history");
  const WeightedSum total(shape, "total");
  const WeightedSum sealed(shape, "sealed");
  const WeightedSum young(shape, "young");
  const bool with_seal = survey_.is_polled && !evidence.region.is_empty();
  const bool with_history = evidence.has_history && rollup_.options().keeps_history;

  const char* rows = psprintf(
      "SELECT *, CASE WHEN kind = 'recounted' THEN 1 WHEN %s THEN NULL WHEN kind IN ('live', "
      "'returned') THEN 1 "
      "WHEN kind IN ('corrected', 'retired') THEN -1 END AS live, "
      "CASE WHEN kind IN ('history', 'retired') THEN 1 WHEN kind IN ('returned', 'reclaimed') THEN "
      "-1 END AS history "
      "FROM %s",
      evidence.is_recounted_sql(), evidence.from_sql());
  const char* aggregates = live.aggregates_sql();
  const char* results = live.results_sql();
  if (with_seal) {
    rows = psprintf("SELECT *, CASE WHEN latest < " INT64_FORMAT
                    " THEN live END AS sealed, "
                    "CASE WHEN latest >= " INT64_FORMAT " THEN live END AS young FROM (%s) weighed",
                    survey_.young_from, survey_.young_from, rows);
    aggregates =
        psprintf("%s, %s, %s", aggregates, sealed.aggregates_sql(), young.aggregates_sql());
    results = psprintf("%s, %s, %s", results, sealed.results_sql(), young.results_sql());
  }
  if (with_history) {
    rows = psprintf(
        "SELECT *, nullif(coalesce(live, 0) + coalesce(history, 0), 0) AS total FROM (%s) weighed",
        rows);
    aggregates =
        psprintf("%s, %s, %s", aggregates, history.aggregates_sql(), total.aggregates_sql());
    results =
        psprintf("%s, %s, %s, %s, %s, %s", results, history.results_sql(), total.results_sql(),
                 ambiguous.contains_sql(2), reloaded.contains_sql(3), shape.period_sql());
  }
  const char* query =
      psprintf("SELECT %s FROM (SELECT %s, %s FROM (%s) weighed GROUP BY %s) groups", results,
               shape.keys_sql(), aggregates, rows, shape.keys_sql());

  GroupRow row(shape, rollup_.origin);
  const int width = live.width();
  // The positions of the sums among the results. The flags follow the last.
  constexpr int kLiveSum = 0;
  constexpr int kSealedSum = 1;
  constexpr int kYoungSum = 2;
  const int history_sum = with_seal ? 3 : 1;
  const int total_sum = history_sum + 1;
  const int first_flag = (total_sum + 1) * width;
  const auto split = [&](const TupleTableSlot& group) {
    const auto events_in = [&](int sum) {
      return DatumGetInt64(group.tts_values[sum * width + shape.events_index()]);
    };
    const auto flag = [&](int index) {
      return DatumGetBool(field_in(group, first_flag + index).value);
    };
    const auto emit = [&](int sum, RowKind kind, bool is_shown) {
      row.load(group, sum * width);
      row.set_kind(kind);
      row.set(kShown, BoolGetDatum(is_shown));
      sink(row);
    };
    const bool has_live = events_in(kLiveSum) > 0;
    const bool had_history = with_history && events_in(history_sum) > 0;
    const bool is_suspended = had_history && flag(0);
    const bool has_history = had_history && !is_suspended && !flag(1);
    if (with_seal && events_in(kSealedSum) > 0 && events_in(kYoungSum) > 0) {
      emit(kSealedSum, RowKind::kLive, false);
      emit(kYoungSum, RowKind::kLive, false);
      if (!has_history) emit(kLiveSum, RowKind::kTotal, true);
    } else if (has_live) {
      emit(kLiveSum, RowKind::kLive, !has_history);
    }
    if (has_history) emit(history_sum, RowKind::kHistory, !has_live);
    if (has_live && has_history) emit(total_sum, RowKind::kTotal, true);
    if (!is_suspended) return;
    emit(history_sum, RowKind::kSuspended, false);
    suspended_.add(field_in(group, first_flag + 2));
  };
  with_index_scans([&] {
    for_each_row(query, {evidence.affected.argument(), ambiguous.argument(), reloaded.argument()},
                 split, evidence.planning());
  });
}

int64 Settlement::count_ambiguous_periods(const char** first) const {
  if (suspended_.count() == 0 && !survey_.has_suspended_rows) return 0;
  const char* period = rollup_.shape.period_sql();
  const char* query = psprintf(
      "SELECT count(*) OVER (), period::text FROM (SELECT unnest($1) UNION "
      "SELECT %s FROM %s WHERE kind = 'suspended' AND (origin = " INT64_FORMAT
      " OR %s) UNION "
      "SELECT %s FROM %s WHERE kind = 'suspended') periods(period) ORDER BY periods.period LIMIT 1",
      period, rollup_.stored_sql(), rollup_.origin, survey_.has_restored_rows ? "true" : "false",
      period, rollup_.pending_sql());
  int64 count = 0;
  *first = nullptr;
  for_each_row(query, {suspended_.argument()}, [&](const TupleTableSlot& row) {
    count = DatumGetInt64(row.tts_values[0]);
    if (!rollup_.shape.has_time_key()) return;
    const char* key =
        quote_identifier(get_attname(rollup_.view, rollup_.shape.time_key_index() + 1, false));
    *first =
        row.tts_isnull[1]
            ? psprintf("%s IS NULL", key)
            : psprintf("%s = %s", key, quote_literal_cstr(TextDatumGetCString(row.tts_values[1])));
  });
  return count;
}

const char* settling_advice(const Rollup& rollup, const char* period) {
  const char* call =
      psprintf("hll_rebuild_rollup(%s, %s", quote_literal_cstr(sql_name(rollup.view)),
               period == nullptr ? "" : psprintf("$$%s$$, ", period));
  return psprintf(
      "If the rows were loaded again, %sallow_fewer => true) drops the history. If they are new, "
      "%skeep_history => true) adds it.",
      call, call);
}

}  // namespace hll::pg
