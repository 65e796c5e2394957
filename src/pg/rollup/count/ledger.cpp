#include <utility>

#include "pg/rollup/count/ledger.h"

extern "C" {
#include "executor/executor.h"
#include "utils/datum.h"
}

namespace hll::pg {
namespace {

// The columns of the ledger's query.
enum LedgerColumn : uint8_t {
  kPeriodKey,
  kPeriodNumber,
  kIsWithinFollow,
  kIsBystander,
  kGroupNumber,
  kFirstRowColumn,
  kRowPlace = kFirstRowColumn,
  kRowNumber,
  kRowKind,
  kRowEvents,
  kRowEarliest,
  kRowLatest,
  kRowOrigin,
  kRowStamp,
  kRowMoment,
  kRowLeaf,
  kRowTransaction,
  kRowChecksum,
  kLedgerWidth,
};
constexpr BookkeepingColumn kRowColumns[kLedgerWidth - kFirstRowColumn] = {
    {"place", TIDOID},     {"number", INT8OID}, {"kind", TEXTOID},       {"events", INT8OID},
    {"earliest", INT8OID}, {"latest", INT8OID}, {"origin", INT8OID},     {"stamp", INT8OID},
    {"moment", INT8OID},   {"leaf", OIDOID},    {"transaction", OIDOID}, {"checksum", INT8OID}};

// A restored row's moment says nothing beside ours. It goes between the stored rows and ours.
constexpr int64 kFirstRestoredMoment = -(int64{1} << 62);

// Whether a period lies wholly within `follow`. It can be NULL instead of false.
const char* is_within_follow_sql(const Rollup& rollup) {
  if (!rollup.options().follows_deletes() || rollup.definition == nullptr) return "false";
  return psprintf("period > %s",
                  rollup.definition->period_at_sql(time_ago(rollup.options().follow)));
}

// An aggregate of a group's rows: whether it has no history and no captured change, and the table
// has as many of its events as before.
const char* is_bystander_sql(const Evidence& evidence) {
  if (evidence.survey.is_polled) return "false";
  const char* is_filled = evidence.recount.is_in_filled_leaf_sql();
  const char* recounted = kind_sql(RowKind::kRecounted);
  return psprintf(
      "bool_and(CASE WHEN kind = %s THEN NOT %s ELSE kind = %s AND number = " INT64_FORMAT
      " AND moment <> " INT64_FORMAT
      " END) AND sum(CASE WHEN kind = %s THEN -events WHEN %s THEN events ELSE 0 END) = 0",
      recounted, is_filled == nullptr ? "false" : is_filled, kind_sql(RowKind::kLive),
      kStoredRowNumber, kRelease31Moment, recounted, evidence.recount.region.overlaps_sql());
}

// Keys need not have an order, so each group's rows are gathered in an array to number the groups.
const char* ledger_sql(const Evidence& evidence, const Periods& periods) {
  const Shape& shape = evidence.rollup.shape;
  StringInfo names = makeStringInfo();
  StringInfo declarations = makeStringInfo();
  for (const BookkeepingColumn& column : kRowColumns) {
    const char* comma = names->len == 0 ? "" : ", ";
    appendStringInfo(names, "%s%s", comma, column.name);
    appendStringInfo(declarations, "%s%s %s", comma, column.name, format_type_be(column.type));
  }
  return psprintf(
      "SELECT period, period_number, %s, is_bystander, group_number, entries.* FROM ("
      "SELECT *, dense_rank() OVER by_period AS period_number, "
      "count(*) FILTER (WHERE NOT is_bystander) OVER by_period AS group_number FROM ("
      "SELECT %s AS period, (%s) IS TRUE AS is_bystander, array_agg(ROW(%s)) AS rows FROM ("
      "SELECT %s, %s AS events, place, number, kind, earliest, latest, origin, stamp, moment, "
      "leaf, transaction, checksum FROM %s) known GROUP BY %s) grouped "
      "WINDOW by_period AS (ORDER BY period ROWS UNBOUNDED PRECEDING)"
      ") groups, unnest(rows) entries(%s) ORDER BY period_number, group_number",
      is_within_follow_sql(evidence.rollup), shape.period_sql(), is_bystander_sql(evidence),
      names->data, evidence.known_columns_sql(), shape.events_sql(), evidence.from_sql(periods, 1),
      shape.keys_sql(), declarations->data);
}

}  // namespace

Ledger::Ledger(const Evidence& evidence, const Periods& periods)
    : evidence_(evidence),
      rollup_(evidence.rollup),
      survey_(evidence.survey),
      polled_(rollup_, survey_),
      rows_(tuplestore_begin_heap(false, false, work_mem)) {
  tuplestore_set_eflags(rows_, EXEC_FLAG_REWIND);
  with_index_scans([&] {
    for_each_row(ledger_sql(evidence, periods), {periods.argument()},
                 [&](const TupleTableSlot& row) {
                   if (row_ == nullptr) {
                     row_ = MakeSingleTupleTableSlot(CreateTupleDescCopy(row.tts_tupleDescriptor),
                                                     &TTSOpsMinimalTuple);
                   }
                   tuplestore_puttupleslot(rows_, const_cast<TupleTableSlot*>(&row));
                   group_count_ = DatumGetInt64(row.tts_values[kGroupNumber]);
                 });
  });
}

void Ledger::close() { tuplestore_end(rows_); }

void Ledger::start_reading() {
  tuplestore_rescan(rows_);
  if (row_ != nullptr) advance();
}

void Ledger::advance() {
  CHECK_FOR_INTERRUPTS();
  // The row outlives the period during which it is read.
  in_context(row_->tts_mcxt, [&] { has_row_ = tuplestore_gettupleslot(rows_, true, true, row_); });
  if (has_row_) slot_getallattrs(row_);
}

Policy Ledger::policy_for(NullableDatum key) const {
  const bool follows_source = rollup_.why_detached() == nullptr;
  Policy policy;
  policy.has_time_key = rollup_.shape.has_time_key();
  policy.is_longer_than_day = rollup_.has_periods_over_a_day();
  policy.is_timeless = policy.has_time_key && key.isnull;
  policy.is_within_follow = DatumGetBool(field_in(*row_, kIsWithinFollow).value);
  policy.expects_reloads = rollup_.options().expects_reloads();
  policy.has_sums = rollup_.shape.has_column(ColumnRole::kSum);
  policy.has_only_counts = !policy.has_sums && !rollup_.shape.has_column(ColumnRole::kSketch);
  policy.has_new_source = survey_.state.has_new_source;
  policy.has_exact_values = follows_source;
  return policy;
}

Period* Ledger::read_period(NullableDatum* key) {
  const FormData_pg_attribute* form = TupleDescAttr(row_->tts_tupleDescriptor, kPeriodKey);
  *key = field_in(*row_, kPeriodKey);
  if (!key->isnull) key->value = datumCopy(key->value, form->attbyval, form->attlen);
  auto* period = create<Period>(current_arena(), policy_for(*key));
  const Datum period_number = row_->tts_values[kPeriodNumber];
  Group* group = nullptr;
  for (int64 last_group = 0; has_row_ && row_->tts_values[kPeriodNumber] == period_number;
       advance()) {
    std::optional<Entry> entry = read_entry();
    if (!entry) continue;
    period->policy.has_exact_table |= entry->is_recounted && !survey_.is_polled;
    if (DatumGetBool(row_->tts_values[kIsBystander])) {
      if (entry->live_weight() > 0) period->add_bystanders(entry->events, entry->span);
      continue;
    }
    const int64 group_number = DatumGetInt64(row_->tts_values[kGroupNumber]);
    if (std::exchange(last_group, group_number) != group_number || group == nullptr) {
      group = period->add_group();
    }
    entry->source =
        create<LedgerRow>(LedgerRow{place_in(row_->tts_values[kRowPlace]),
                                    DatumGetInt64(row_->tts_values[kRowNumber]), group_number});
    period->add_entry(group, *entry);
  }
  if (survey_.is_polled) polled_.mark(period);
  return period;
}

// A restore that loads both the events and the roll-up's tables captures rows that it also brings.
bool Ledger::may_be_duplicate(const Entry& entry) const {
  if (!survey_.has_restored_rows || !is_insertion(entry.kind) ||
      entry.span.earliest > survey_.restored_until) {
    return false;
  }
  const int64 origin = DatumGetInt64(row_->tts_values[kRowOrigin]);
  if (DatumGetInt64(row_->tts_values[kRowMoment]) >= survey_.first_removal_of(origin)) return false;
  if (origin == rollup_.origin) return true;
  // What was restored may have been dumped and restored again, without a refresh in between.
  return survey_.state.dumped_origin != 0 && origin != survey_.state.dumped_origin &&
         OidIsValid(DatumGetObjectId(row_->tts_values[kRowLeaf]));
}

std::optional<Entry> Ledger::read_entry() const {
  const auto number = [&](LedgerColumn column) {
    return DatumGetInt64(field_in(*row_, column).value);
  };
  Entry entry{row_kind_of(row_->tts_values[kRowKind]),
              number(kRowEvents),
              {number(kRowEarliest), number(kRowLatest)}};
  if (may_be_duplicate(entry)) return {};
  const bool is_counted = entry.is_table() || changes_table(entry.kind);
  entry.is_recounted = is_counted && evidence_.recount.region.overlaps(entry.span);
  // A new meaning of the query changes the groups of rows that are all still there.
  entry.is_compared = entry.is_recounted && (survey_.is_polled || !survey_.has_only_new_meaning);
  entry.is_from_release_3_1 = number(kRowMoment) == kRelease31Moment;
  entry.losable = survey_.possible_losses.hull_within(entry.span);
  // Rows that were carried over from a stored table have no moment.
  if (number(kRowNumber) == kPendingRowNumber && number(kRowMoment) > 0 && is_counted) {
    const bool is_restored = survey_.is_restored(number(kRowOrigin));
    entry.moment = number(kRowMoment) + (is_restored ? kFirstRestoredMoment : 0);
    // Release 3.2 recorded only the statement.
    entry.transaction = row_->tts_isnull[kRowTransaction]
                            ? -statement_of(number(kRowMoment))
                            : DatumGetObjectId(row_->tts_values[kRowTransaction]);
    // Another server's transactions have the same numbers.
    if (is_restored) entry.transaction ^= number(kRowOrigin);
    if (!row_->tts_isnull[kRowChecksum]) entry.checksum = number(kRowChecksum);
  }
  if (entry.is_table() || entry.is_captured()) describe_leaf(&entry);
  return entry;
}

void Ledger::describe_leaf(Entry* entry) const {
  const Oid id = DatumGetObjectId(row_->tts_values[kRowLeaf]);
  const int64 stamp = DatumGetInt64(row_->tts_values[kRowStamp]);
  const bool is_restored = survey_.is_restored(DatumGetInt64(row_->tts_values[kRowOrigin]));
  const SurveyedLeaf* leaf = is_restored ? nullptr : survey_.find_leaf(id);
  if (leaf != nullptr && leaf->is_known_newcomer) {
    const int64 brought = evidence_.recount.events_brought_by(*leaf);
    entry->is_in_filled_leaf = brought > 0;
    entry->leaf = LeafAge::kNew;
    if (leaf->is_reattached()) {
      // A remote leaf has no file that would show a change.
      const bool is_as_it_left = OidIsValid(leaf->leaf.file) &&
                                 leaf->leaf.file == leaf->voucher->file &&
                                 brought <= leaf->voucher->departed_events;
      entry->leaf = is_as_it_left ? LeafAge::kReattached : LeafAge::kAltered;
    }
  }
  if (entry->is_table()) return;
  entry->is_outdated = leaf == nullptr || leaf->leaf.stamp != stamp;
  if (entry->is_outdated ? list_member_ptr(survey_.interim_stamps, as_list_item(stamp))
                         : leaf->follows_change) {
    entry->generation = stamp;
  }
  entry->losable =
      entry->is_outdated || leaf->leaf.blindness != Leaf::kNone ? entry->span : kEmptySpan;
  // A writer can finish after DETACH CONCURRENTLY, and a refresh has made the leaf's other rows
  // history. Its rows are no reload of those.
  const Voucher* voucher = leaf == nullptr && !is_restored ? survey_.state.voucher_of(id) : nullptr;
  if (voucher != nullptr && voucher->trust == Voucher::kDeparted && is_insertion(entry->kind)) {
    entry->moment = kBeforeAllChanges;
  }
}

}  // namespace hll::pg
