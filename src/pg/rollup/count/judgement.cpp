#include <iterator>
#include <utility>

#include "pg/rollup/count/judgement.h"
#include "pg/rollup/count/rules/judge.h"
#include "pg/rollup/count/weighted_sql.h"

namespace hll::pg {
namespace {

constexpr struct {
  const char* name;
  int Weights::*weight;
} kAccounts[] = {{"history", &Weights::history}, {"replaced", &Weights::replaced},
                 {"arrived", &Weights::arrived}, {"total", &Weights::total},
                 {"needed", &Weights::needed},   {"available", &Weights::available},
                 {"balance", &Weights::balance}};

// The columns of the set of weights. The accounts follow.
enum WeightColumn : uint8_t { kWeighedPlace, kWeighedNumber, kWeighedGroup, kFirstAccount };
constexpr int kWeightWidth = kFirstAccount + std::size(kAccounts);

TupleDesc weight_columns() {
  TupleDesc columns = CreateTemplateTupleDesc(kWeightWidth);
  const auto add = [&](int index, const char* name, Oid type) {
    TupleDescInitEntry(columns, static_cast<AttrNumber>(index + 1), name, type, -1, 0);
  };
  add(kWeighedPlace, "place", TIDOID);
  add(kWeighedNumber, "number", INT8OID);
  add(kWeighedGroup, "group_number", INT8OID);
  int index = kFirstAccount;
  for (const auto& account : kAccounts) add(index++, account.name, INT4OID);
  return columns;
}

const LedgerRow& row_of(const Entry& entry) { return *static_cast<LedgerRow*>(entry.source); }
int64 number_of(const Group& group) { return row_of(*group.entries.begin()).group_number; }

}  // namespace

Judgement::Judgement(Evidence* evidence, const Choice& choice)
    : periods(evidence->rollup.shape),
      ambiguous(evidence->rollup.shape),
      evidence_(*evidence),
      choice_(choice),
      weights_("hll_weights", weight_columns()) {
  find_periods();
  if (!has_verdicts()) return;
  Ledger ledger(*evidence, periods);
  verdicts_ = static_cast<GroupVerdict*>(palloc_extended(
      (ledger.group_count() + 1) * sizeof(GroupVerdict), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO));
  // A finding is never taken back, so this ends.
  do {
    judge_all(&ledger);
  } while (has_claims_ && !check_claims());
  ledger.close();
}

// An aggregate of a period's rows. Most recounts are for an UPDATE in a period without history, and
// find its total right.
const char* Judgement::needs_judging_sql() const {
  const Survey& survey = evidence_.survey;
  // Only their values can show that the rows of a restore, or of release 3.1, are not the table's.
  if (survey.has_ambiguous_periods || survey.must_rewrite_all) return "true";
  StringInfo tests = makeStringInfo();
  appendStringInfoString(tests, "false");
  const auto if_any_row = [&](const char* test) {
    appendStringInfo(tests, " OR bool_or(%s)", test);
  };
  const char* is_pending = psprintf("number = " INT64_FORMAT, kPendingRowNumber);
  if (survey.has_pending_history) {
    if_any_row(psprintf("%s AND %s", is_pending, has_kind_sql(changes_history)));
  }
  if (survey.earliest_arrival <= survey.history_until) {
    if_any_row(psprintf("%s AND %s AND earliest <= " INT64_FORMAT, is_pending,
                        has_kind_sql(is_insertion), survey.history_until));
  }
  const Recount& recount = evidence_.recount;
  if (recount.region.is_empty()) return tests->data;
  if (evidence_.has_stored_history) if_any_row(has_kind_sql(holds_history));
  if (const char* is_filled = recount.is_in_filled_leaf_sql()) if_any_row(is_filled);
  return psprintf(
      "%s OR sum(%s * CASE WHEN %s THEN 1 WHEN kind = %s OR %s THEN -1 END) FILTER (WHERE %s) <> 0",
      tests->data, evidence_.rollup.shape.events_sql(), has_kind_sql(adds_to_table),
      kind_sql(RowKind::kRecounted), has_kind_sql(takes_from_table), recount.region.overlaps_sql());
}

void Judgement::find_periods() {
  const Rollup& rollup = evidence_.rollup;
  const Survey& survey = evidence_.survey;
  const bool has_counts = survey.has_stored_rows || survey.has_pending_rows();
  const bool may_need_rules = !evidence_.recount.region.is_empty() || survey.has_pending_history ||
                              survey.has_ambiguous_periods ||
                              survey.earliest_arrival <= survey.history_until ||
                              !choice_.rows.is_empty();
  if (!rollup.options().keeps_history || !has_counts || !may_need_rules) return;
  const char* period = rollup.shape.period_sql();
  const char* query = psprintf("SELECT %s FROM %s GROUP BY 1 HAVING %s", period,
                               evidence_.from_sql(), needs_judging_sql());
  if (!choice_.rows.is_empty()) {
    query = psprintf("%s UNION SELECT %s FROM %s WHERE ctid = ANY ($2)", query, period,
                     rollup.stored_sql());
  }
  with_index_scans([&] {
    for_each_row(query, {evidence_.affected.argument(), choice_.rows.argument()},
                 [&](const TupleTableSlot& row) { periods.add(field_in(row, 0)); });
  });
}

void Judgement::judge_all(Ledger* ledger) {
  weights_.clear();
  ambiguous.clear();
  changed_rows_ = {};
  missed_losses = {};
  has_claims_ = false;
  ledger->for_each_period([&](Period* period, NullableDatum key) {
    period->for_each_entry([&](const Entry& entry) {
      const LedgerRow& row = row_of(entry);
      entry.group->findings = verdicts_[row.group_number].findings;
      if (row.number == kStoredRowNumber && choice_.rows.contains(row.place)) {
        entry.group->decision = choice_.decision;
      }
    });
    judge(period);
    in_context(context_, [&] { keep_verdict(*period, key); });
  });
}

void Judgement::keep_verdict(const Period& period, NullableDatum key) {
  if (period.is_ambiguous) ambiguous.add(key);
  if (period.missed_losses > 0) missed_losses.add(period.missed_losses, period.missed_span);
  for (const Period::Cut& cut : period.cuts) {
    times_to_cut.add(cut.within);
    cuts = lappend(cuts, create<Time>(cut.first_after));
  }
  bool needs_mark = period.is_ambiguous;
  for (const Group& group : period.groups) {
    GroupVerdict& verdict = verdicts_[number_of(group)];
    const bool has_arrivals = group.matched_events() + group.late > 0;
    verdict = {group.findings,
               group.history.span,
               group.replaced.span,
               group.late_span,
               group.late,
               group.is_suspect,
               group.is_uncertain,
               group.is_added,
               period.is_ambiguous && !group.is_added,
               needs_mark && has_arrivals};
    needs_mark &= !has_arrivals;
    if (must_be_rewritten(group)) keep_weights(group);
  }
}

// A group with arrivals may have to show its other reading, so it is always made anew.
bool Judgement::must_be_rewritten(const Group& group) const {
  bool must = group.has_changed;
  for (const Entry& entry : group.entries) {
    const LedgerRow& row = row_of(entry);
    must = must || row.number != kStoredRowNumber || is_note(entry.kind) ||
           entry.kind == RowKind::kReplaced || evidence_.affected.contains(row.place);
  }
  return must;
}

void Judgement::keep_weights(const Group& group) {
  const bool has_claim =
      !group.claim.needed.terms.is_empty() || !group.claim.balance.terms.is_empty();
  has_claims_ |= has_claim;
  // The merge finds the group's verdict through any one row.
  bool is_found = false;
  for (const Entry& entry : group.entries) {
    const LedgerRow& row = row_of(entry);
    if (row.number == kStoredRowNumber) changed_rows_.add(row.place);
    Datum values[kWeightWidth] = {PointerGetDatum(&row.place), Int64GetDatum(row.number),
                                  Int64GetDatum(row.group_number)};
    bool nulls[kWeightWidth] = {};
    bool has_weight = false;
    int column = kFirstAccount;
    for (const auto& [name, weight] : kAccounts) {
      const bool counts =
          entry.weights.*weight != 0 && (has_claim || weight != &Weights::available);
      values[column] = Int32GetDatum(entry.weights.*weight);
      nulls[column++] = !counts;
      has_weight |= counts;
    }
    if (has_weight || !std::exchange(is_found, true)) weights_.add(values, nulls);
  }
}

const char* Judgement::weighed_rows_sql(int argument) const {
  return psprintf(
      "(SELECT %s, earliest, latest, weights.* FROM %s JOIN %s weights USING (place, number)) "
      "weighed",
      evidence_.known_columns_sql(), evidence_.from_sql(periods, argument), weights_.name());
}

// Returns false if it has a new finding.
bool Judgement::check_claims() {
  const Shape& shape = evidence_.rollup.shape;
  const auto values_of = [&](const SetSplit& split, const char* rows) {
    return shape.list([&](const ShapeColumn& column, int position) -> const char* {
      if (column.role < ColumnRole::kMin) return nullptr;
      return psprintf("%s(%s) FILTER (WHERE %s)", merging_aggregate_sql(column.role),
                      split.column_sql(position), rows);
    });
  };
  // The helpers' counts can be unknown, and say nothing that the sums do not.
  const char* balances = shape.list([&](const ShapeColumn& column, int position) -> const char* {
    const bool is_helper = position > shape.events_index() + 1 && column.role == ColumnRole::kCount;
    if (!column.is_additive() || is_helper) return nullptr;
    const char* sum = weighted_sum_sql(position, "balance");
    return psprintf("%s <> %s * 0", sum, sum);
  });
  bool holds = true;
  with_joins([&] {
    const SetSplit split(shape, weighed_rows_sql(1), {periods.argument()}, Planning::kAfresh);
    const char* query = psprintf(
        "SELECT group_number, NOT record_eq(ROW(%s), ROW(%s)), true = ANY (ARRAY[%s]) FROM %s "
        "WHERE coalesce(needed, available, balance) IS NOT NULL GROUP BY group_number%s",
        values_of(split, "needed > 0 OR available > 0"), values_of(split, "available > 0"),
        balances, split.from_sql(), split.more_keys_sql());
    for_each_row(query, {periods.argument()}, [&](const TupleTableSlot& row) {
      Findings& findings = verdicts_[DatumGetInt64(row.tts_values[0])].findings;
      int column = 1;
      for (bool* finding : {&findings.lacks_values, &findings.is_unbalanced}) {
        if (DatumGetBool(field_in(row, column++).value) && !*finding) holds = !(*finding = true);
      }
    });
  });
  return holds;
}

void Judgement::add_changed_rows() {
  for (size_t i = 0; i < changed_rows_.size(); ++i) evidence_.affected.add(changed_rows_[i]);
  evidence_.affected.sort();
}

}  // namespace hll::pg
