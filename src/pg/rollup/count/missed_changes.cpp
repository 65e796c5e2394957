// Each period is judged by its total. If that holds, rows were regrouped. If groups only shrank,
// the rest is history, and if they only grew, rows are new. Anything else is ambiguous.
//
// The rows that a new leaf came with are set apart first, or they would hide the loss of others.
//
// Polling sees only such changes, so there a mixed period is not ambiguous, and its sealed part is
// judged apart from the rest. That rest is just what the table has, unless retention may have
// reached it.
#include "pg/rollup/count/missed_changes.h"
#include "pg/rollup/count/uncounted_rows.h"
#include "pg/rollup/count/weighted_sql.h"

namespace hll::pg {
namespace {

// The query's first columns. Then come the group as `lost`, `brought` and `back`.
enum JudgedColumn : uint8_t {
  kPeriodColumn,
  kStartsPeriod,
  kHasOnlyMoved,
  kHasNoLosses,
  kHasNoArrivals,
  kIsAmbiguous,
  kIsMoved,      // What new leaves have brought is just what was deleted from others.
  kIsReclaimed,  // What has come back is what left.
  kOldEarliest,  // Of the rows that were counted before the change.
  kOldLatest,
  kNewEarliest,  // Of the recounted rows in the other leaves.
  kNewLatest,
  kFirstSumColumn,
};

const char* in_filled_leaf_sql(const Evidence& evidence, bool has_returned) {
  List* ids = NIL;
  foreach_ptr (SurveyedLeaf, leaf, evidence.filled_leaves) {
    if (leaf->has_returned() == has_returned) ids = lappend_oid(ids, leaf->leaf.id);
  }
  return in_leaves_sql(ids);
}

// TimescaleDB moves rows into new chunks without deleting them, and a shard's table can be declared
// anew. If a period's groups are then just as they were, its rows are taken to be the same.
List* leaves_that_may_have_moved_rows(const Survey& survey) {
  List* ids = NIL;
  foreach_ptr (SurveyedLeaf, each, survey.leaves) {
    if (each->is_known_newcomer && !each->has_returned() &&
        (each->leaf.is_child || survey.is_polled)) {
      ids = lappend_oid(ids, each->leaf.id);
    }
  }
  return ids;
}

// One end of the span of the lost events. They are those from before the first change if these are
// enough. Otherwise a later change has also taken what was written in between.
const char* old_end_sql(const Evidence& evidence, const char* end) {
  const char* events = evidence.rollup.shape.events_sql();
  const char* is_first = psprintf("NOT %s", has_stamp_sql(evidence.survey.later_stamps));
  return psprintf(
      "CASE WHEN sum(%s * lost) <= sum(%s * lost) FILTER (WHERE kind <> 'recounted' AND %s) "
      "THEN %s FILTER (WHERE lost = 1 AND %s) "
      "ELSE %s FILTER (WHERE lost = 1 AND (%s OR %s)) END",
      events, events, is_first, end, is_first, end, is_first,
      has_stamp_sql(evidence.survey.outdated_stamps));
}

// Whether a group was loaded again between two changes, and both versions are gone.
const char* has_lost_reload_sql(const Evidence& evidence) {
  const Rollup& rollup = evidence.rollup;
  if (evidence.survey.interim_stamps == NIL || !rollup.shape.has_time_key() ||
      !rollup.options().expects_reloads()) {
    return "false";
  }
  const char* is_interim = has_stamp_sql(evidence.survey.interim_stamps);
  const char* second = psprintf("FILTER (WHERE lost = 1 AND kind = 'live' AND %s)", is_interim);
  const char* first = psprintf("FILTER (WHERE lost = 1 AND NOT %s)", is_interim);
  const char* events = rollup.shape.events_sql();
  return psprintf(
      "NOT bool_or(kind = 'recounted') AND 2 * sum(%s) %s >= sum(%s) %s AND "
      "min(earliest) %s <= max(latest) %s AND max(latest) %s >= min(earliest) %s",
      events, second, events, first, second, first, second, first);
}

// lost: what was counted, less what the table has. It is negative where the table has more.
// brought: what the new leaves have, less what was captured in them.
// back: the same for the leaves that have returned.
// before, after: what was counted outside the leaves that may have moved rows, and what the table
// has. retired: what was deleted from the other leaves since the last refresh.
const char* weighed_rows_sql(const Evidence& evidence) {
  const char* counted = psprintf(
      "CASE WHEN kind = 'recounted' THEN -1 WHEN NOT %s OR %s THEN NULL "
      "WHEN kind IN ('live', 'returned') THEN 1 WHEN kind IN ('corrected', 'retired') THEN -1 END",
      evidence.is_recounted_sql(), evidence.may_be_duplicate_sql());
  const List* takers = leaves_that_may_have_moved_rows(evidence.survey);
  // Rows from an earlier query can be compared only by the columns that they have.
  const Shape& shape = evidence.rollup.shape;
  const char* known = shape.list([&](const ShapeColumn& column, int position) {
    const Bitmapset* unknown = evidence.survey.unknown_columns;
    return bms_is_member(position, unknown) || bms_is_member(column.count_column, unknown)
               ? psprintf("NULL::%s AS c%d", column.declaration_sql(), position)
               : numbered_column(column, position);
  });
  // Events that are later than all that were counted must not hide a loss from polling.
  const char* is_later = !evidence.survey.is_polled
                             ? "false"
                             : psprintf(
                                   "(earliest > max(latest) FILTER (WHERE counted = 1) OVER "
                                   "(PARTITION BY %s)) IS TRUE",
                                   shape.period_sql());
  return psprintf(
      "SELECT *, CASE WHEN NOT (is_new OR is_back OR %s) THEN counted END AS lost, "
      "CASE WHEN is_new THEN -counted END AS brought, CASE WHEN is_back THEN -counted END AS back, "
      "CASE WHEN NOT is_new AND kind = 'retired' THEN 1 END AS retired, "
      "CASE WHEN kind <> 'recounted' AND %s THEN counted END AS before, "
      "CASE WHEN kind = 'recounted' AND %s THEN 1 END AS after "
      "FROM (SELECT %s, earliest, latest, stamp, moment, leaf, kind, "
      "%s AS counted, %s AS is_new, %s AS is_back, latest < " INT64_FORMAT
      " AS is_sealed FROM %s) placed",
      is_later, takers == NIL ? "false" : psprintf("NOT %s", in_leaves_sql(takers)),
      takers == NIL ? "false" : "true", known, counted, in_filled_leaf_sql(evidence, false),
      in_filled_leaf_sql(evidence, true),
      evidence.survey.is_polled ? evidence.survey.state.sealed_until : kNullTime,
      evidence.from_sql());
}

// For a group: whether it has lost events with a leaf, or its oldest one, which `follow` has since
// passed.
const char* has_met_retention_sql(const Survey& survey) {
  const char* oldest = "min(earliest) FILTER (WHERE lost = 1)";
  return psprintf("bool_or(lost = 1 AND %s) OR %s < least(" INT64_FORMAT
                  ", min(earliest) FILTER (WHERE lost = -1))",
                  survey.lost_leaves.overlaps_sql(), oldest, survey.young_from);
}

// The columns kHasNoLosses, kHasNoArrivals and kIsAmbiguous, from what each group has lost.
const char* verdicts_sql(const Evidence& evidence, const char* gone) {
  const char* total = psprintf("sum(%s) OVER period", gone);
  const char* is_mixed =
      psprintf("max(%s) OVER period > 0 AND min(%s) OVER period < 0", gone, gone);
  if (!evidence.survey.is_polled) {
    return psprintf("%s = 0, %s = 0, %s <> 0 AND %s", total, total, total, is_mixed);
  }
  const Rollup& rollup = evidence.rollup;
  const char* is_followed = psprintf(
      "NOT is_sealed AND %s >= %s AND bool_or(has_met_retention) OVER period IS NOT TRUE",
      rollup.shape.period_sql(), rollup.definition->period_at_sql(evidence.survey.young_from));
  return psprintf("%s <= 0 OR %s, NOT is_sealed OR %s >= 0 OR %s, false", total, is_followed, total,
                  is_mixed);
}

// `judged` are the periods whose losses have been found already. It is the second argument.
const char* judgement_sql(const Evidence& evidence, const Periods& judged) {
  const Shape& shape = evidence.rollup.shape;
  const WeightedSum lost(shape, "lost");
  const WeightedSum brought(shape, "brought");
  const WeightedSum back(shape, "back");
  const WeightedSum retired(shape, "retired");
  const WeightedSum before(shape, "before");
  const WeightedSum after(shape, "after");
  const char* groups = psprintf(
      "SELECT %s, %s, %s, %s, %s, %s, %s, bool_or(%s) AS has_grown, is_sealed, %s AS "
      "has_met_retention, "
      "coalesce(sum(%s) FILTER (WHERE kind = 'history'), 0) AS history, "
      "%s AS old_earliest, %s AS old_latest, %s AS lost_reload, "
      "min(earliest) FILTER (WHERE lost = -1) AS new_earliest, "
      "max(latest) FILTER (WHERE lost = -1) AS new_latest "
      "FROM (%s) weighed GROUP BY %s, is_sealed",
      shape.keys_sql(), lost.aggregates_sql(), brought.aggregates_sql(), back.aggregates_sql(),
      retired.aggregates_sql(), before.aggregates_sql(), after.aggregates_sql(),
      in_leaves_sql(evidence.grown_leaves), has_met_retention_sql(evidence.survey),
      shape.events_sql(), old_end_sql(evidence, "min(earliest)"),
      old_end_sql(evidence, "max(latest)"), has_lost_reload_sql(evidence),
      weighed_rows_sql(evidence), shape.keys_sql());
  const char* gone = lost.events_sql();
  // A leaf that is back with more than it had, or than the history has, was changed while away.
  const char* has_grown =
      psprintf("bool_or(has_grown OR %s > history) OVER period", back.events_sql());
  // The live row of a group with history can still hold values that have left.
  const char* has_only_moved =
      leaves_that_may_have_moved_rows(evidence.survey) == NIL
          ? "false"
          : psprintf("bool_and(%s OR history > 0 AND %s = %s) OVER period",
                     before.equals_sql(after), before.events_sql(), after.events_sql());
  return psprintf(
      "SELECT %s, row_number() OVER period = 1, %s, %s OR %s OR %s OR bool_or(lost_reload) OVER "
      "period, "
      "%s, NOT %s, old_earliest, old_latest, new_earliest, new_latest, %s, %s, %s "
      "FROM (%s) groups WHERE %s <> 0 OR %s > 0 OR %s > 0 WINDOW period AS (PARTITION BY %s, "
      "is_sealed)",
      shape.period_sql(), has_only_moved, judged.contains_sql(2), verdicts_sql(evidence, gone),
      has_grown, brought.equals_sql(retired), has_grown, lost.results_sql(), brought.results_sql(),
      back.results_sql(), groups, gone, brought.events_sql(), back.events_sql(),
      shape.period_sql());
}

// Most recounts are for an UPDATE and find every total right, which this shows without merging a
// sketch.
bool has_other_totals(const Evidence& evidence) {
  const Shape& shape = evidence.rollup.shape;
  const char* query = psprintf(
      "SELECT FROM (SELECT %s AS period, is_sealed, %s * lost AS gone FROM (%s) weighed) rows "
      "GROUP BY period, is_sealed HAVING sum(gone) <> 0 LIMIT 1",
      shape.period_sql(), shape.events_sql(), weighed_rows_sql(evidence));
  bool found = false;
  for_each_row(query, {evidence.affected.argument()},
               [&](const TupleTableSlot& /*row*/) { found = true; });
  return found;
}

TimeSpan span_in(const TupleTableSlot& row, int first, TimeSpan if_null) {
  if (row.tts_isnull[first]) return if_null;
  return {DatumGetInt64(row.tts_values[first]), DatumGetInt64(row.tts_values[first + 1])};
}

}  // namespace

void judge_missed_changes(Evidence* evidence, Periods* ambiguous) {
  const Periods of_3_1 = judge_uncounted_rows(evidence, weighed_rows_sql(*evidence), ambiguous);
  if (evidence->filled_leaves == NIL && !has_other_totals(*evidence)) return;
  const Shape& shape = evidence->rollup.shape;
  const Survey& survey = evidence->survey;
  const int width = WeightedSum(shape, "lost").width();
  GroupRow row(shape, evidence->rollup.origin);
  // What a new leaf came with was there before the first row that was written to it.
  int64 arrival = evidence->filled_leaves == NIL ? survey.moment_of_change : Survey::kNever;
  foreach_ptr (SurveyedLeaf, leaf, evidence->filled_leaves)
    arrival = std::min(arrival, leaf->first_moment);
  const auto take = [&](const TupleTableSlot& judged) {
    const auto is = [&](JudgedColumn column) {
      return DatumGetBool(field_in(judged, column).value);
    };
    const auto add_finding = [&](RowKind kind) {
      row.set_kind(kind);
      // Rows went, or came back, before others came.
      row.set(kMoment,
              Int64GetDatum(kind == RowKind::kUncaptured ? arrival - 2 : kBeforePendingRows));
      evidence->findings.add(row);
      if (kind != RowKind::kHistory) return;
      evidence->has_history = true;
      evidence->lost_events += row.events();
    };
    if (is(kHasOnlyMoved)) {
      // Their triggers have captured them, which would look like a reload.
      if (is(kStartsPeriod) && !survey.is_polled) {
        evidence->moved.add(field_in(judged, kPeriodColumn));
      }
      return;
    }
    if (is(kStartsPeriod) && is(kIsAmbiguous)) ambiguous->add(field_in(judged, kPeriodColumn));

    row.load(judged, kFirstSumColumn);
    if (row.events() > 0 && !is(kHasNoLosses)) {
      const TimeSpan counted = span_in(judged, kOldEarliest, row.span());
      const TimeSpan narrowed = survey.possible_losses.hull_within(counted);
      row.set_span(narrowed.is_empty() ? counted : narrowed);
      add_finding(RowKind::kHistory);
    } else if (row.events() < 0 && !is(kHasNoArrivals)) {
      row.set_column(shape.events_index(), {Int64GetDatum(-row.events()), false});
      row.set_span(span_in(judged, kNewEarliest, kEmptySpan));
      add_finding(RowKind::kUncaptured);
    }
    row.load(judged, kFirstSumColumn + width);
    const bool is_moved = is(kIsMoved) && bms_is_empty(survey.unknown_columns);
    if (row.events() > 0) add_finding(is_moved ? RowKind::kReclaimed : RowKind::kUncaptured);
    row.load(judged, kFirstSumColumn + 2 * width);
    if (row.events() > 0) {
      add_finding(is(kIsReclaimed) ? RowKind::kReclaimed : RowKind::kUncaptured);
    }
  };
  for_each_row(judgement_sql(*evidence, of_3_1), {evidence->affected.argument(), of_3_1.argument()},
               take);
}

}  // namespace hll::pg
