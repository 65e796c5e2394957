// A period's rows are gone through in the order of their writing. Each has only the span of its
// events' times, so this can count too many as later rows. The table then has the last word.
#include "pg/rollup/count/reloads.h"

extern "C" {
#include "executor/executor.h"
}

namespace hll::pg {
namespace {

// The query's first columns. Then come the keys.
enum StepColumn : uint8_t {
  kStepPeriod,
  kStepStartsPeriod,
  kStepMoment,
  kStepKind,
  kStepEvents,
  kStepEarliest,
  kStepLatest,
  kStepIsYoung,
  kStepPlace,
  kStepIsOfChange,  // It is a missed change, or came after one and can repeat what that removed.
  kStepKeys,
};

struct PeriodTally {
  TimeSpan span = kEmptySpan;         // Of the removed events.
  TimeSpan unseen_span = kEmptySpan;  // Of those that a missed change has just removed.
  int64 removed = 0;
  int64 later = 0;
  int64 later_before = 0;  // What earlier refreshes have found.
  int64 moment = 0;

  // What holds again if the last removed rows are put back.
  struct {
    int64 moment;
    int64 removed;
    TimeSpan span;
  } before_delete{0, 0, kEmptySpan};

  // In the current moment:
  int64 growth = 0;
  int64 growth_at_removed_times = 0;

  // Once the later rows have seemed to reach half:
  int64 needed = 0;
  int64 removed_since = 0;  // These may be later rows that have left the table.

  bool is_young = false;
  TupleTableSlot* first_row = nullptr;
  List* late_rows = NIL;  // The places of those that are stored.
  int64 carried = 0;      // In late rows that are pending, which a refresh stores as they are.

  void take(RowKind kind, int64 events, TimeSpan times, bool is_of_change) {
    const bool is_at_removed_times =
        times.overlaps(span) || (is_of_change && times.overlaps(unseen_span));
    if (kind == RowKind::kHistory && is_of_change) {
      // It may have taken the later rows that are known so far.
      if (later > 0 && is_at_removed_times) removed_since += events;
      removed += events;
      unseen_span.extend(times);
    } else if (kind == RowKind::kHistory || kind == RowKind::kRetired) {
      if (later > 0 && is_at_removed_times) removed_since += events;
      if (before_delete.moment != moment) before_delete = {moment, removed, span};
      removed += events;
      if (needed == 0) span.extend(times);
    } else if (kind == RowKind::kReturned || kind == RowKind::kReclaimed) {
      removed -= events;
      if (needed == 0 && removed == before_delete.removed) span = before_delete.span;
    } else if (kind == RowKind::kLate) {
      later += events;
      later_before += events;
    } else {
      // An UPDATE is a corrected and a live row, which cancel.
      const int64 change = kind == RowKind::kCorrected ? -events : events;
      growth += change;
      if (is_at_removed_times) growth_at_removed_times += change;
    }
  }

  // Spans are coarse, so a change counts only as far as the whole period shows it too.
  void end_moment() {
    later +=
        std::clamp(growth_at_removed_times, std::min<int64>(growth, 0), std::max<int64>(growth, 0));
    growth = growth_at_removed_times = 0;
    if (needed > 0) return;
    if (removed <= 0) span = unseen_span = kEmptySpan;
    later = removed <= 0 ? 0 : std::max<int64>(later, 0);
    if (later > later_before && 2 * later >= removed) needed = (removed + 1) / 2;
  }
};

// Whether a period lies wholly within `follow`. It can be NULL instead of false.
const char* is_young_sql(const Rollup& rollup) {
  if (!rollup.options().follows_deletes() || rollup.definition == nullptr) return "false";
  return psprintf("period > %s",
                  rollup.definition->period_at_sql(time_ago(rollup.options().follow)));
}

const char* steps_sql(const Evidence& evidence) {
  const Rollup& rollup = evidence.rollup;
  const Shape& shape = rollup.shape;
  const auto steps = [&](const char* moment, const char* place, const char* is_of_change,
                         const char* from) {
    return psprintf(
        "SELECT %s AS period, %s AS moment, kind, %s AS events, earliest, latest, %s AS place, "
        "%s AS is_of_change, %s FROM %s",
        shape.period_sql(), moment, shape.events_sql(), place, is_of_change, shape.keys_sql(),
        from);
  };
  // A restored row's moment says nothing beside ours. It goes between the stored rows and ours.
  const char* moment =
      psprintf("CASE origin WHEN " INT64_FORMAT " THEN moment ELSE moment + " INT64_FORMAT " END",
               rollup.origin, kBeforePendingRows);
  // A leaf's last rows are no reload of its own earlier ones. Rows without a leaf are copies of
  // stored ones, which have been judged before.
  const char* changes = psprintf(
      "%s WHERE kind NOT IN ('total', 'suspended') AND NOT %s AND "
      "NOT (kind = 'live' AND (leaf = 0 OR %s))",
      steps(moment, "NULL::tid", has_stamp_sql(evidence.survey.later_stamps), rollup.pending_sql()),
      evidence.may_be_duplicate_sql(), in_leaves_sql(evidence.survey.departed_leaves()));
  if (!evidence.findings.is_empty()) {
    changes = psprintf("%s UNION ALL %s", changes,
                       steps("moment", "NULL::tid", "true", evidence.findings.from_sql()));
  }
  const char* stored =
      steps(psprintf(INT64_FORMAT, kBeforePendingRows - 1), "ctid", "false", rollup.stored_sql());
  return psprintf(
      "WITH changes AS MATERIALIZED (%s), "
      "periods AS (SELECT DISTINCT period FROM changes WHERE kind IN ('live', 'uncaptured')), "
      "earlier AS (%s WHERE %s = ANY (ARRAY(TABLE periods)) UNION ALL "
      "%s WHERE c%d IS NULL AND EXISTS (SELECT FROM periods WHERE period IS NULL) OFFSET 0) "
      "SELECT period, row_number() OVER (PARTITION BY period ORDER BY moment) = 1, moment, kind, "
      "events, "
      "earliest, latest, %s, place, is_of_change, %s "
      "FROM (TABLE changes UNION ALL SELECT * FROM earlier WHERE kind IN ('history', 'late')) "
      "steps WHERE %s IS NOT TRUE",
      changes, stored, shape.period_sql(), stored, shape.time_key_index() + 1, is_young_sql(rollup),
      shape.keys_sql(), evidence.moved.contains_sql(1, "period"));
}

// Those of the periods with later rows, or with a stored count of them.
List* tally_periods(const Evidence& evidence) {
  List* tallies = NIL;
  PeriodTally tally;
  const auto end_period = [&] {
    tally.end_moment();
    tally.span.extend(tally.unseen_span);
    if (tally.needed == 0 && tally.later == tally.later_before) return;
    tallies = lappend(tallies, create<PeriodTally>(tally));
    tally.first_row = nullptr;
  };
  with_index_scans([&] {
    for_each_row(steps_sql(evidence), {evidence.moved.argument()}, [&](const TupleTableSlot& row) {
      const auto number = [&](StepColumn column) { return DatumGetInt64(row.tts_values[column]); };
      if (DatumGetBool(row.tts_values[kStepStartsPeriod])) {
        end_period();
        TupleTableSlot* copy = tally.first_row;
        if (copy == nullptr) {
          copy = MakeSingleTupleTableSlot(CreateTupleDescCopy(row.tts_tupleDescriptor),
                                          &TTSOpsVirtual);
        }
        tally = {};
        tally.first_row = ExecCopySlot(copy, const_cast<TupleTableSlot*>(&row));
        tally.is_young = DatumGetBool(field_in(row, kStepIsYoung).value);
      } else if (number(kStepMoment) != tally.moment) {
        tally.end_moment();
      }
      tally.moment = number(kStepMoment);
      const RowKind kind = row_kind_of(row.tts_values[kStepKind]);
      tally.take(kind, number(kStepEvents), {number(kStepEarliest), number(kStepLatest)},
                 DatumGetBool(row.tts_values[kStepIsOfChange]));
      if (kind == RowKind::kLate && row.tts_isnull[kStepPlace]) {
        tally.carried += number(kStepEvents);
      } else if (kind == RowKind::kLate) {
        tally.late_rows =
            lappend(tally.late_rows, create<ItemPointerData>(*reinterpret_cast<ItemPointer>(
                                         DatumGetPointer(row.tts_values[kStepPlace]))));
      }
    });
  });
  end_period();
  return tallies;
}

// There cannot be more later rows than the table has, or has had, at those times.
void check_against_table(const Rollup& rollup, const List* tallies) {
  List* suspects = NIL;
  Periods periods(rollup.shape);
  TimeSet times;
  foreach_ptr (PeriodTally, tally, tallies) {
    if (tally->needed == 0) continue;
    suspects = lappend(suspects, tally);
    periods.add(field_in(*tally->first_row, kStepPeriod));
    times.add(tally->span);
  }
  if (suspects == NIL || rollup.why_detached() != nullptr) return;
  const Definition& definition = *rollup.definition;
  // Arrays are compared, so that NULL finds NULL.
  const char* query = psprintf(
      "SELECT coalesce(events, 0) FROM unnest($1) WITH ORDINALITY suspects(period, position) LEFT "
      "JOIN "
      "(SELECT (%s)::%s, count(*) %s AND %s GROUP BY 1) counts(period, events) "
      "ON ARRAY[suspects.period] = ARRAY[counts.period] ORDER BY position",
      definition.sql_of(definition.time_key()), format_type_be(rollup.shape.period_type()),
      definition.rows_sql(true),
      times.contains_sql(definition.sql_of(definition.time), definition.time_type()));
  int next = 0;
  for_each_row(query, {periods.argument()}, [&](const TupleTableSlot& row) {
    auto* tally = static_cast<PeriodTally*>(list_nth(suspects, next++));
    const int64 most = DatumGetInt64(row.tts_values[0]) + tally->removed_since;
    if (most >= tally->needed) return;
    tally->needed = 0;
    tally->later = most;
  });
}

}  // namespace

void find_reloads(Evidence* evidence, Periods* ambiguous, Periods* reloaded, RowSink results) {
  const List* tallies = tally_periods(*evidence);
  check_against_table(evidence->rollup, tallies);
  GroupRow late(evidence->rollup.shape, evidence->rollup.origin);
  late.set_kind(RowKind::kLate);
  foreach_ptr (PeriodTally, tally, tallies) {
    foreach_ptr (ItemPointerData, place, tally->late_rows) evidence->affected.add(*place);
    if (tally->needed > 0) {
      (tally->is_young ? reloaded : ambiguous)->add(field_in(*tally->first_row, kStepPeriod));
    } else if (tally->later > tally->carried) {
      // Any group's keys will do, so long as they have the period.
      late.load_keys(*tally->first_row, kStepKeys, tally->later - tally->carried);
      late.set_span(tally->span);
      results(late);
    }
  }
  evidence->affected.sort();
}

}  // namespace hll::pg
