#include "pg/rollup/count/settlement.h"

namespace hll::pg {

Settlement::Settlement(const Rollup& rollup, const Survey& survey, const TimeSet& distrusted,
                       const Choice& choice, IfLocked if_locked)
    : rollup_(rollup),
      survey_(survey),
      doubt_(survey.doubt),
      choice_(choice),
      if_locked_(if_locked),
      judged_(rollup.shape),
      ambiguous_(rollup.shape) {
  for (const TimeSpan span : distrusted) doubt_.add(span);
}

void Settlement::run(RowSink sink) {
  if (!survey_.has_pending_rows() && doubt_.is_empty() && choice_.rows.is_empty()) return;
  List* cuts = NIL;
  if (!attempt(sink, &cuts)) attempt(sink, &cuts);
}

// If the rules ask for cuts and none were given, this sets them, emits nothing and returns false.
bool Settlement::attempt(RowSink sink, List** cuts) {
  Evidence evidence(rollup_, survey_, doubt_, *cuts, if_locked_);
  locked_table_ = evidence.recount.locked_table;
  if (OidIsValid(locked_table_)) {
    evidence.recount.rows.close();
    return true;
  }
  Judgement judgement(&evidence, choice_);
  const bool can_recount = !survey_.is_polled && rollup_.why_detached() == nullptr;
  const bool is_final = *cuts != NIL || judgement.cuts == NIL || !can_recount;
  if (is_final) {
    judgement.add_changed_rows();
    merge_groups(evidence, judgement, sink);
    replaced_ = evidence.affected;
    has_read_source_ = !evidence.recount.region.is_empty();
    missed_losses_ = judgement.missed_losses;
    judged_ = judgement.periods;
    ambiguous_ = judgement.ambiguous;
  } else {
    *cuts = judgement.cuts;
    for (const TimeSpan span : judgement.times_to_cut) doubt_.add(span);
  }
  judgement.close();
  evidence.recount.rows.close();
  return is_final;
}

Time Settlement::history_until() {
  Time latest = kNullTime - 1;
  for_each_new_row(Use::kReading, [&](const GroupRow& row) {
    if (holds_history(row.kind())) latest = std::max(latest, row.span().latest);
  });
  if (survey_.history_until <= latest) return latest;
  // The survey's figure may be that of history which this settlement drops.
  if (judged_.count() == 0) return survey_.history_until;
  for_each_row(
      // PostgreSQL 14 hashes the array for = ANY, but not for <> ALL.
      psprintf("SELECT max(latest) FROM %s WHERE %s AND (ctid = ANY ($1)) IS NOT TRUE "
               "HAVING count(*) > 0",
               rollup_.stored_sql(), has_kind_sql(holds_history)),
      {replaced_.argument()}, [&](const TupleTableSlot& row) {
        latest = std::max(latest, DatumGetInt64(row.tts_values[0]));
      });
  return latest;
}

int64 Settlement::count_ambiguous_periods(const char** first) const {
  if (ambiguous_.count() == 0 && !survey_.has_ambiguous_periods) return 0;
  const char* query = psprintf(
      "SELECT count(*) OVER (), period::text FROM (SELECT unnest($1) UNION "
      "SELECT %s FROM %s WHERE %s AND (origin = " INT64_FORMAT
      " OR %s) AND %s IS NOT TRUE) periods(period) ORDER BY periods.period LIMIT 1",
      rollup_.shape.period_sql(), rollup_.stored_sql(), has_kind_sql(marks_ambiguity),
      rollup_.origin, survey_.has_other_origins ? "true" : "false", judged_.contains_sql(2));
  int64 count = 0;
  *first = nullptr;
  for_each_row(query, {ambiguous_.argument(), judged_.argument()}, [&](const TupleTableSlot& row) {
    count = DatumGetInt64(row.tts_values[0]);
    if (!rollup_.shape.has_time_key()) return;
    const char* key = sql_name_of_column(rollup_.view, rollup_.shape.time_key_index() + 1);
    *first =
        row.tts_isnull[1]
            ? psprintf("%s IS NULL", key)
            : psprintf("%s = %s", key, quote_literal_cstr(TextDatumGetCString(row.tts_values[1])));
  });
  return count;
}

const char* settling_advice(const Rollup& rollup, const char* period) {
  const auto quoted = [](const char* text) {
    return strchr(text, '$') == nullptr ? psprintf("$$%s$$", text) : quote_literal_cstr(text);
  };
  const char* call =
      psprintf("hll_rebuild_rollup(%s, %s", quote_literal_cstr(sql_name(rollup.view)),
               period == nullptr ? "" : psprintf("%s, ", quoted(period)));
  const char* advice = psprintf(
      "If the rows were loaded again, call %sreloaded => true). If they are new, call "
      "%skeep_history => true).",
      call, call);
  if (rollup.shape.has_time_key() || !rollup.options().expects_reloads()) return advice;
  return psprintf(
      "%s Without a time key, any new row may be a reload. If deleted rows should not count, pass "
      "history => false to hll_alter_rollup. If they should, and new rows are always new, pass "
      "follow => '0'.",
      advice);
}

}  // namespace hll::pg
