// Release 3.1 did not record which of its events had left the table. They are found by taking the
// table's rows from what it counted, which is right only if it counted all of those rows. It did
// not after fill => false, or while its trigger was disabled.
//
// A period shows that by a group in which the table has more than was counted, or other values.
// Any of the period's counted events may then be gone. So it is ambiguous, and each group that
// differs from the table keeps all that was counted as its other reading.
//
// The rows of inheritance children are known to be uncounted, and have been set apart. But a period
// whose children hold just what it has lost is ambiguous too, since the rows may have been moved.
#include "pg/rollup/count/uncounted_rows.h"
#include "pg/rollup/count/weighted_sql.h"

namespace hll::pg {
namespace {

// The query's first columns. Then comes the group as it was counted.
enum SuspectColumn : uint8_t {
  kSuspectPeriod,
  kSuspectStartsPeriod,
  kSuspectHasUncounted,
  kSuspectGroup,
};

// An aggregate: whether two sets of a group's rows merge to the same counts and sums, or else to
// the same values of the other measures. The helpers of sums are unknown, and left out.
const char* are_alike_sql(const Shape& shape, bool additive, const char* a, const char* b) {
  const auto merged = [&](const char* rows) {
    return shape.list([&](const ShapeColumn& column, int position) -> const char* {
      if (column.is_key() || position > shape.events_index() + 1 ||
          column.is_additive() != additive) {
        return nullptr;
      }
      const char* aggregate = additive ? "sum" : merging_aggregate_sql(column.role);
      return psprintf("%s(c%d) FILTER (WHERE %s)", aggregate, position, rows);
    });
  };
  return psprintf("record_eq(ROW(%s), ROW(%s))", merged(a), merged(b));
}

// An aggregate: whether the table has just what was counted, among the rows with that weight. The
// values of a row that has since been updated or deleted cannot be taken out to compare the rest.
const char* is_in_table_sql(const Shape& shape, const char* weight) {
  const char* counted = psprintf("%s = 1", weight);
  const char* found = psprintf("%s = -1", weight);
  return psprintf("(%s AND (%s OR bool_or(kind IN ('corrected', 'retired'))))",
                  are_alike_sql(shape, true, counted, found),
                  are_alike_sql(shape, false, counted, found));
}

const char* suspects_sql(const Evidence& evidence, const char* weighed_rows) {
  const Shape& shape = evidence.rollup.shape;
  const WeightedSum doubtful(shape, "doubtful");
  const char* gone = psprintf("sum(%s * lost)", shape.events_sql());
  const char* is_in_own_leaves = is_in_table_sql(shape, "lost");
  const char* groups = psprintf(
      "SELECT %s, %s, bool_or(is_old) AS has_old_rows, %s AS is_unchanged, "
      "%s < 0 OR %s = 0 AND NOT %s OR NOT %s AS has_uncounted, %s AS is_in_any_leaf "
      "FROM (SELECT *, CASE WHEN is_old OR %s THEN lost END AS doubtful "
      "FROM (SELECT *, moment = " INT64_FORMAT
      " AS is_old FROM (%s) weighed WHERE counted IS NOT NULL) marked) weighed GROUP BY %s",
      shape.keys_sql(), doubtful.aggregates_sql(), is_in_own_leaves, gone, gone, is_in_own_leaves,
      are_alike_sql(shape, false, "lost = 1", "lost IS NOT NULL"),
      is_in_table_sql(shape, "counted"), has_stamp_sql(evidence.survey.outdated_stamps),
      kRelease31Moment, weighed_rows, shape.keys_sql());
  const char* period = shape.period_sql();
  return psprintf(
      "SELECT %s, row_number() OVER (PARTITION BY %s) = 1, is_suspect, %s FROM ("
      "SELECT *, bool_or(has_uncounted) OVER period AND bool_or(has_old_rows) OVER period "
      "AS is_suspect, bool_and(is_in_any_leaf) OVER period AS may_have_moved "
      "FROM (%s) groups WINDOW period AS (PARTITION BY %s)) judged "
      "WHERE (is_suspect OR may_have_moved) AND NOT is_unchanged AND %s > 0",
      period, period, doubtful.results_sql(), groups, period, doubtful.events_sql());
}

bool has_release_3_1_rows(const Evidence& evidence) {
  if (!evidence.survey.must_rewrite_all) return false;
  bool found = false;
  for_each_row(psprintf("SELECT FROM %s WHERE moment = " INT64_FORMAT " LIMIT 1",
                        evidence.from_sql(), kRelease31Moment),
               {evidence.affected.argument()},
               [&](const TupleTableSlot& /*row*/) { found = true; });
  return found;
}

}  // namespace

Periods judge_uncounted_rows(Evidence* evidence, const char* weighed_rows, Periods* ambiguous) {
  const Shape& shape = evidence->rollup.shape;
  Periods judged(shape);
  if (!has_release_3_1_rows(*evidence)) return judged;
  GroupRow row(shape, evidence->rollup.origin);
  row.set_kind(RowKind::kHistory);
  row.set(kMoment, Int64GetDatum(kBeforePendingRows));
  const auto take = [&](const TupleTableSlot& group) {
    const bool has_uncounted = DatumGetBool(field_in(group, kSuspectHasUncounted).value);
    if (DatumGetBool(field_in(group, kSuspectStartsPeriod).value)) {
      ambiguous->add(field_in(group, kSuspectPeriod));
      if (has_uncounted) judged.add(field_in(group, kSuspectPeriod));
    }
    if (!has_uncounted) return;
    row.load(group, kSuspectGroup);
    evidence->findings.add(row);
    evidence->has_history = true;
    evidence->lost_events += row.events();
  };
  for_each_row(suspects_sql(*evidence, weighed_rows), {evidence->affected.argument()}, take);
  return judged;
}

}  // namespace hll::pg
