#include "pg/rollup/commands/carry_over.h"
#include "pg/rollup/source/polling.h"
#include "pg/times/time_chain.h"

extern "C" {
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {
namespace {

// With the roll-up locked, this sees all that writers have committed, at any isolation level.
template <typename Step>
void with_latest_snapshot(Step step) {
  PushActiveSnapshot(GetLatestSnapshot());
  step();
  PopActiveSnapshot();
}

bool is_copied(const ShapeColumn& column) { return !column.is_derived(); }

// A sum and its count of values are known together or not at all, or an average would mix them.
void pair_sums_with_counts(const Shape& shape, const char** columns) {
  for (int i = 0; i < shape.width(); ++i) {
    const ShapeColumn& column = shape.column(i);
    if (column.count_column == 0 || column.role == ColumnRole::kDistinctCount) continue;
    const char*& count = columns[column.count_column - 1];
    const char*& sum = columns[column.sum_column == 0 ? i : column.sum_column - 1];
    const char* paired_count =
        psprintf("CASE WHEN %s IS NOT NULL OR %s = 0 THEN %s END", sum, count, count);
    sum = psprintf("CASE WHEN %s IS NOT NULL THEN %s END", count, sum);
    count = paired_count;
  }
}

}  // namespace

CarryOver::CarryOver(const Rollup& old, bool is_refreshed, const Definition& definition,
                     bool is_tier)
    : old_(old),
      is_refreshed_(is_refreshed),
      definition_(definition),
      new_outline_(Outline::of(definition, InvalidOid)),
      is_tier_(is_tier) {
  with_latest_snapshot([&] {
    const RollupState state = RollupState::read(old);
    horizon_ = state.horizon;
    sealed_until_ = state.sealed_until;
    has_new_source_ = old.source != definition.source;
    foreach_oid (table, definition.tables()) has_new_source_ &= state.voucher_of(table) == nullptr;
    has_new_source_ |= state.has_new_source;
    if (state.outline != 0) old_outline_ = Outline::of_array(state.outline);
  });
  if (old.definition != nullptr) old_outline_ = Outline::of(*old.definition, old.view);
  if (list_length(old_outline_.columns) != old.shape.width()) old_outline_ = {"", "", NIL, NIL};
  has_same_time_ =
      definition.time != nullptr && strcmp(old_outline_.time_column, new_outline_.time_column) == 0;

  if (old_outline_.columns != NIL) find_conditions();
  auto* columns = allocate_zeroed<const char*>(definition.shape.width());
  for (int i = 0; i < definition.shape.width(); ++i) {
    const char* sql = column_sql(i);
    if (sql == nullptr && i == definition.shape.time_key_index()) has_new_periods_ = true;
    if (sql == nullptr && !is_tier) check_same_name(i);
    const bool is_known_to_user =
        i < definition.shape.events_index() || definition.shape.distinct_count_over(i) >= 0;
    if (sql == nullptr && is_known_to_user && is_copied(definition.shape.column(i))) {
      const char* name = quote_identifier(definition.shape.measure_name(i));
      unknown_columns_ =
          unknown_columns_ == nullptr ? name : psprintf("%s, %s", unknown_columns_, name);
    }
    columns[i] =
        psprintf("(%s)::%s", sql == nullptr ? "NULL" : sql, definition.shape.column(i).type_sql());
  }
  pair_sums_with_counts(definition.shape, columns);
  columns_sql_ = definition.shape.list(
      [=](const ShapeColumn& /*column*/, int position) { return columns[position - 1]; });
  if (has_new_periods_ && old.shape.has_time_key()) {
    obstacle_ = "Its time key cannot be had from the old keys.";
  }
}

// Null if it cannot be had from the old columns.
const char* CarryOver::column_sql(int index) {
  const ShapeColumn& column = definition_.shape.column(index);
  if (column.role == ColumnRole::kEvents) return old_column_sql(old_.shape.events_index());
  if (old_outline_.columns == NIL) return same_name_sql(index);
  if (!is_copied(column)) return nullptr;
  return column.is_key() ? key_sql(index) : old_columns_.measure_sql(index);
}

void CarryOver::find_conditions() {
  constexpr const char* kOtherRows = "It has another WHERE, and history cannot be filtered again.";
  foreach_ptr (char, gist, old_outline_.conditions) {
    if (!new_outline_.has_condition(gist)) obstacle_ = kOtherRows;
  }
  foreach_ptr (Node, condition, conjuncts_of(definition_.condition)) {
    if (old_outline_.has_condition(gist_of(definition_, condition))) continue;
    const char* sql = is_tier_ ? old_columns_.expression_sql(condition) : nullptr;
    if (sql == nullptr) obstacle_ = kOtherRows;
    if (sql != nullptr) condition_sql_ = psprintf("%s AND %s", condition_sql_, sql);
  }
}

// A rounded time is the same throughout a row's span if it is the same at both ends.
const char* CarryOver::key_sql(int index) {
  Expr* key = definition_.column(index).expression;
  if (const char* sql = old_columns_.expression_sql(key)) return sql;
  if (!has_same_time_ || !equal(column_rounded_by(key), definition_.time)) return nullptr;
  const char* first = at_old_time_sql(key, kEarliest);
  const char* fits = psprintf("%s IS NOT DISTINCT FROM %s", first, at_old_time_sql(key, kLatest));
  if (index != definition_.shape.time_key_index() && same_name_sql(index) == nullptr) {
    return psprintf("CASE WHEN bool_and(%s) OVER () THEN %s END", fits, first);
  }
  fit_sql_ = psprintf("%s AND %s", fit_sql_, fits);
  misfit_ = psprintf(
      "Some of the old groups lie in more than one value of \"%s\", as with another time zone or "
      "finer periods.",
      definition_.shape.column(index).name);
  return first;
}

const char* CarryOver::at_old_time_sql(Expr* key, Bookkeeping end) const {
  return psprintf(
      "(SELECT %s FROM (SELECT %s) source(%s))", definition_.sql_of(key),
      time_column_sql(psprintf("carried.%s", old_.column_name(end)), definition_.time_type()),
      quote_identifier(new_outline_.time_column));
}

// The old column with this one's name, or null. Where the old query is unknown, that is trusted.
const char* CarryOver::same_name_sql(int index) const {
  const Shape& shape = definition_.shape;
  if (index > shape.events_index()) {
    return shape.is_helper_of_sum(index) ? psprintf(INT64_FORMAT, kUnknownCount) : nullptr;
  }
  const AttrNumber position = get_attnum(old_.view, shape.column(index).name);
  return position > 0 ? old_column_sql(position - 1) : nullptr;
}

// A column that keeps its name must keep its history.
void CarryOver::check_same_name(int index) {
  const ShapeColumn& column = definition_.shape.column(index);
  if (index >= definition_.shape.events_index() || same_name_sql(index) == nullptr ||
      old_outline_.columns == NIL) {
    return;
  }
  const char* was = old_outline_.column(get_attnum(old_.view, column.name) - 1).gist;
  const char* is = new_outline_.column(index).gist;
  const bool is_same = strcmp(was, is) == 0;
  if (is_same && !is_copied(column)) return;
  if (column.role == ColumnRole::kDistinctCount && column_sql(column.sum_column - 1) != nullptr) {
    return;
  }
  obstacle_ = is_same
                  ? psprintf("The sketches in \"%s\" cannot gain precision.", column.name)
                  : psprintf("The column \"%s\" was %s, and %s cannot be had from the old columns.",
                             column.name, was, is);
}

const char* CarryOver::old_column_sql(int index) const {
  return psprintf("carried.%s", sql_name_of_column(old_.description.stored, index + 1));
}

// With the stored table's names.
const char* CarryOver::old_rows_sql(Oid table) const {
  StringInfo names = makeStringInfo();
  for (int i = 0; i < old_.shape.width() + old_.bookkeeping_width(); ++i) {
    appendStringInfo(names, "%s%s", i == 0 ? "" : ", ",
                     sql_name_of_column(old_.description.stored, i + 1));
  }
  return psprintf("%s carried(%s) WHERE %s <> %s AND %s AND %s", sql_name(table), names->data,
                  old_.column_name(kKind), kind_sql(RowKind::kTotal), condition_sql_,
                  horizon_.is_unexpired_sql(
                      old_.shape, old_column_sql(std::max(old_.shape.time_key_index(), 0))));
}

bool CarryOver::has_rows(Oid table, const char* condition) const {
  return execute_in_snapshot(
             psprintf("SELECT FROM %s AND %s LIMIT 1", old_rows_sql(table), condition)) > 0;
}

void CarryOver::copy(Oid table, Oid pending, int64 origin) {
  if (obstacle_ == nullptr && misfit_ != nullptr &&
      has_rows(table, psprintf("NOT (%s)", fit_sql_))) {
    obstacle_ = misfit_;
  }
  const char* kind = old_.column_name(kKind);
  // Live rows can be left behind only if the new query is sure to find their events. Polling does
  // not see retention take them.
  const bool has_events = is_refreshed_ && old_.source == definition_.source && !is_polled(old_);
  if (has_new_periods_ && !has_events && obstacle_ == nullptr) {
    obstacle_ = "Its old groups have no time, by which to compare them with the table.";
  }
  if (obstacle_ != nullptr) {
    const char* is_needed = has_events ? has_kind_sql(holds_history, kind) : "true";
    if (has_rows(old_.description.stored, is_needed) ||
        has_rows(old_.description.pending, is_needed)) {
      ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
              errmsg("the history of roll-up \"%s\" would be untrue for the new query", old_.name),
              errdetail("%s", obstacle_),
              errhint("Keep the old columns and WHERE, and add new columns after them. Or make a "
                      "second roll-up, or pass history => false."));
    }
    execute(psprintf("DELETE FROM %s", sql_name(pending)));
    return;
  }
  const TimeSpan unknown =
      definition_.time == nullptr || has_new_periods_ ? TimeSpan{kNullTime, kNullTime} : kAllTimes;
  const char* span =
      has_same_time_ ? psprintf("%s, %s", old_.column_name(kEarliest), old_.column_name(kLatest))
                     : psprintf(INT64_FORMAT ", " INT64_FORMAT, unknown.earliest, unknown.latest);
  // An ambiguous period stays so, also as part of a longer one.
  const char* new_kind = psprintf("CASE %s WHEN %s THEN %s ELSE %s END", kind,
                                  kind_sql(RowKind::kAmbiguous), kind_sql(RowKind::kSuspect), kind);
  // The rules go through pending rows in their order, and transaction by transaction.
  const bool is_pending = table == old_.description.pending;
  const auto kept = [&](Bookkeeping column, const char* otherwise) -> const char* {
    return is_pending && column < old_.bookkeeping_width() ? old_.column_name(column) : otherwise;
  };
  // A folded row is carried over as the stored row that it would have become part of.
  const char* moment =
      psprintf("coalesce(nullif(%s, " INT64_FORMAT "), 0)", kept(kMoment, "0"), kFoldedMoment);
  // Live rows without a time are left behind, and the table is counted in their place.
  const auto is_left_behind = [](RowKind each) {
    return changes_table(each) && !is_retirement(each);
  };
  if (has_new_periods_) {
    new_kind = psprintf("CASE WHEN %s THEN %s ELSE %s END", has_kind_sql(is_retirement, kind),
                        kind_sql(RowKind::kHistory), new_kind);
  }
  execute_in_snapshot(psprintf(
      "INSERT INTO %s SELECT %s, %s, " INT64_FORMAT
      ", 0, %s, 0, false, false, %s, %s, %s FROM %s AND %s",
      sql_name(pending), columns_sql_, span, origin, moment, new_kind,
      kept(kTransaction, "NULL::oid"), kept(kChecksum, "NULL::bigint"), old_rows_sql(table),
      has_new_periods_ ? psprintf("NOT %s", has_kind_sql(is_left_behind, kind)) : "true"));
}

void CarryOver::copy_stored_rows(Oid pending, int64 origin) {
  // The snapshot must come after any pg_repack that holds the table.
  LockRelationOid(old_.description.stored, AccessShareLock);
  with_latest_snapshot([&] { copy(old_.description.stored, pending, origin); });
}

void CarryOver::copy_pending_rows(Oid pending, int64 origin) {
  with_latest_snapshot([&] {
    copy(old_.description.pending, pending, origin);
    if (unknown_columns_ == nullptr ||
        !has_rows(old_.description.stored, has_kind_sql(holds_history, old_.column_name(kKind)))) {
      return;
    }
    ereport(NOTICE,
            errmsg("the history of roll-up \"%s\" has NULL for %s", old_.name, unknown_columns_),
            errdetail("That cannot be had from its old columns."));
  });
}

void CarryOver::report_expired_groups() const {
  if (horizon_.first_period == nullptr) return;
  ereport(NOTICE,
          errmsg("roll-up \"%s\" has no history to pass on from before %s", old_.name,
                 horizon_.first_period),
          errdetail("It has expired, so the new roll-up has only the table's rows of that time."));
}

RollupState CarryOver::inherited_state() const {
  RollupState state{};
  if (!is_tier_ && horizon_.first_period != nullptr && definition_.time != nullptr) {
    state.horizon = Horizon::at(definition_, horizon_.time);
  }
  if (has_same_time_) state.sealed_until = sealed_until_;
  state.has_new_source = has_new_source_;
  return state;
}

}  // namespace hll::pg
