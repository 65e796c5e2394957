#include "pg/rollup/count/evidence.h"

namespace hll::pg {

Evidence::Evidence(const Rollup& rollup, const Survey& survey, const TimeSet& times, List* cuts,
                   IfLocked if_locked)
    : rollup(rollup), survey(survey), recount(rollup, survey, times, cuts, if_locked) {
  find_affected_rows();
}

void Evidence::find_affected_rows() {
  const char* stored = psprintf("SELECT ctid, kind FROM %s WHERE", rollup.stored_sql());
  const char* hash = rollup.shape.key_hash_sql();
  const char* changed = psprintf("SELECT DISTINCT %s FROM %s", hash, rollup.pending_sql());
  if (!recount.rows.is_empty()) {
    changed = psprintf("%s UNION SELECT %s FROM %s", changed, hash, recount.rows_sql());
  }
  const char* query = psprintf("%s %s = ANY (ARRAY(%s))", stored, hash, changed);
  if (recount.periods.count() > 0) {
    query = psprintf("%s UNION ALL %s %s", query, stored, recount.periods.contains_sql(1));
  }
  // A group that is only history stays as it is, unless it gets rows.
  if (recount.region.is_everything()) {
    query = psprintf("%s UNION ALL %s kind <> %s OR NOT shown", query, stored,
                     kind_sql(RowKind::kHistory));
  }
  if (survey.must_rewrite_all) query = psprintf("%s true", stored);

  const auto take = [&](const TupleTableSlot& row) {
    const RowKind kind = row_kind_of(row.tts_values[1]);
    if (is_note(kind)) return;
    affected.add(place_in(row.tts_values[0]));
    has_stored_history |= holds_history(kind);
  };
  with_index_scans([&] {
    for_each_row(query, {recount.periods.argument()}, take,
                 recount.region.is_empty() ? Planning::kKept : Planning::kAfresh);
  });
  affected.sort();
}

const char* Evidence::from_sql(const Periods& periods, int argument) const {
  return from_sql(periods.contains_sql(argument), periods.contains_sql(argument));
}

const char* Evidence::from_sql(const char* stored_condition, const char* condition) const {
  const Shape& shape = rollup.shape;
  const char* columns =
      psprintf("%s, earliest, latest, origin, stamp, moment, leaf, kind", shape.columns_sql());
  constexpr const char* kNoTransaction = "NULL::oid AS transaction, NULL::bigint AS checksum";
  const char* rows = psprintf(
      "SELECT %s, %s, ctid AS place, " INT64_FORMAT "::bigint AS number FROM %s WHERE %s AND %s",
      columns, rollup.description.has_3_2_tables ? kNoTransaction : "transaction, checksum",
      kPendingRowNumber, rollup.pending_sql(), condition,
      survey.state.horizon.is_unexpired_sql(shape, shape.period_sql()));
  if (survey.has_stored_rows) {
    rows = psprintf("%s UNION ALL SELECT %s, %s, ctid, " INT64_FORMAT "::bigint FROM %s WHERE %s",
                    rows, columns, kNoTransaction, kStoredRowNumber, rollup.stored_sql(),
                    stored_condition);
  }
  if (!recount.rows.is_empty()) {
    rows = psprintf("%s UNION ALL SELECT %s, %s, tid '(0,1)', stamp FROM %s WHERE %s", rows,
                    columns, kNoTransaction, recount.rows_sql(), condition);
  }
  return psprintf("(%s) evidence", rows);
}

const char* Evidence::known_columns_sql() const {
  return rollup.shape.list([&](const ShapeColumn& column, int position) {
    const Bitmapset* unknown = survey.unknown_columns;
    return bms_is_member(position, unknown) || bms_is_member(column.count_column, unknown)
               ? psprintf("NULL::%s AS c%d", column.declaration_sql(), position)
               : numbered_column(column, position);
  });
}

const char* Evidence::live_weight_sql() const {
  return psprintf("CASE WHEN kind = %s THEN 1 WHEN %s THEN NULL WHEN %s THEN 1 WHEN %s THEN -1 END",
                  kind_sql(RowKind::kRecounted), recount.region.overlaps_sql(),
                  has_kind_sql(adds_to_table), has_kind_sql(takes_from_table));
}

}  // namespace hll::pg
