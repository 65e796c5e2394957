#include "pg/rollup/count/merge.h"
#include "pg/rollup/count/weighted_sql.h"

namespace hll::pg {
namespace {

// The sums that the merge can make of a group's rows. Each is also a column of weights.
enum Account : uint8_t {
  kLiveAccount,
  kHistoryAccount,
  kReplacedAccount,
  kArrivedAccount,
  kTotalAccount,
  // Polling keeps the live events that are sealed in a row of their own.
  kSealedAccount,
  kYoungAccount,
  kAccountCount,
};
constexpr const char* kAccountNames[kAccountCount] = {"live",  "history", "replaced", "arrived",
                                                      "total", "sealed",  "young"};

class GroupMerger {
 public:
  GroupMerger(const Evidence& evidence, const Judgement& judgement, RowSink sink)
      : evidence_(evidence),
        judgement_(judgement),
        shape_(evidence.rollup.shape),
        sink_(sink),
        row_(shape_, evidence.rollup.origin) {}

  void run() {
    const bool has_history = evidence_.rollup.options().keeps_history &&
                             (evidence_.has_stored_history || judgement_.has_verdicts());
    use(kLiveAccount);
    if (has_history) {
      for (const Account account : {kHistoryAccount, kReplacedAccount, kTotalAccount}) use(account);
    }
    if (judgement_.has_verdicts()) use(kArrivedAccount);
    if (evidence_.survey.is_polled && !evidence_.recount.region.is_empty()) {
      for (const Account account : {kSealedAccount, kYoungAccount}) use(account);
    }
    // With only pending rows to merge, the query's text is the same at each read.
    const bool is_routine = evidence_.recount.region.is_empty() && !judgement_.has_verdicts();
    const Planning planning = is_routine ? Planning::kKept : Planning::kAfresh;
    const std::initializer_list<Argument> arguments{evidence_.affected.argument(),
                                                    judgement_.periods.argument()};
    Judgement::with_joins([&] {
      const char* rows = psprintf("(%s) weighed", rows_sql());
      const SetSplit split = sink_.wants_hidden_sets ? SetSplit(shape_, rows, arguments, planning)
                                                     : SetSplit::without_sets(shape_, rows);
      for_each_row(
          query_sql(split), arguments, [&](const TupleTableSlot& group) { emit_rows_of(group); },
          split.is_needed() ? Planning::kAfresh : planning);
    });
  }

 private:
  // The first columns of the query. Those of the accounts follow.
  enum Column : uint8_t { kGroupNumber, kPart, kFirstAccount };

  const char* query_sql(const SetSplit& split) const {
    StringInfo aggregates = makeStringInfo();
    StringInfo results = makeStringInfo();
    foreach_int (account, accounts_) {
      const WeightedSum sum(shape_, kAccountNames[account], &split);
      appendStringInfo(aggregates, ", %s", sum.aggregates_sql());
      appendStringInfo(results, ", %s", sum.results_sql());
    }
    return psprintf(
        "SELECT group_number, part%s FROM (SELECT %s, %s AS group_number, %s AS part%s FROM %s "
        "GROUP BY %s%s) groups",
        results->data, shape_.keys_sql(),
        judgement_.has_verdicts() ? "max(group_number)" : "NULL::bigint", split.part_sql(),
        aggregates->data, split.from_sql(), shape_.keys_sql(), split.more_keys_sql());
  }

  void use(Account account) {
    accounts_ = lappend_int(accounts_, account);
    appendStringInfo(plain_weights_, ", %s AS %s", plain_weight_sql(account),
                     kAccountNames[account]);
    const bool is_judged = account >= kHistoryAccount && account <= kTotalAccount;
    appendStringInfo(judged_weights_, ", %s", is_judged ? kAccountNames[account] : "NULL");
    first_columns_[account] = width_;
    width_ += WeightedSum(shape_, kAccountNames[account]).width();
  }

  // The weight of a row of the evidence, before any verdict. A verdict replaces those of history.
  const char* plain_weight_sql(Account account) const {
    const char* live = evidence_.live_weight_sql();
    const auto kept_as = [&](RowKind kind) {
      return psprintf("CASE WHEN %s THEN NULL WHEN kind = %s THEN 1 END",
                      judgement_.has_verdicts() ? judgement_.periods.contains_sql(2) : "false",
                      kind_sql(kind));
    };
    switch (account) {
      case kHistoryAccount: return kept_as(RowKind::kHistory);
      case kReplacedAccount: return kept_as(RowKind::kReplaced);
      case kArrivedAccount: return "NULL::int";
      case kTotalAccount:
        return psprintf("coalesce(%s, %s, %s)", live, kept_as(RowKind::kHistory),
                        kept_as(RowKind::kReplaced));
      case kSealedAccount:
      case kYoungAccount:
        return psprintf("CASE WHEN latest %s " INT64_FORMAT " THEN %s END",
                        account == kSealedAccount ? "<" : ">=", evidence_.survey.young_from, live);
      default: return live;
    }
  }

  // Each row of the evidence with its weights, and once more if the judgement has weighed it.
  const char* rows_sql() const {
    const char* columns = psprintf("%s, earliest, latest", shape_.columns_sql());
    const char* rows = psprintf("SELECT %s%s, NULL::bigint AS group_number FROM %s", columns,
                                plain_weights_->data, evidence_.from_sql());
    if (!judgement_.has_verdicts()) return rows;
    return psprintf("%s UNION ALL SELECT %s%s, group_number FROM %s", rows, columns,
                    judged_weights_->data, judgement_.weighed_rows_sql(2));
  }

  bool has(const TupleTableSlot& group, Account account) const {
    const int first = first_columns_[account];
    return first > 0 && DatumGetInt64(group.tts_values[first + shape_.events_index()]) > 0;
  }

  void emit(RowKind kind, bool is_shown) {
    if (is_overflow_ && !row_.keep_only_hidden_sets()) return;
    row_.set_kind(kind);
    row_.set(kShown, BoolGetDatum(is_shown));
    sink_(row_);
  }

  // The view shows exactly one of them: the only part, or else their total.
  void emit_rows_of(const TupleTableSlot& group) {
    const NullableDatum number = field_in(group, kGroupNumber);
    const GroupVerdict* verdict =
        number.isnull ? nullptr : &judgement_.verdict_on(DatumGetInt64(number.value));
    is_overflow_ = DatumGetInt32(group.tts_values[kPart]) > 0;
    const auto load = [&](Account account) { row_.load(group, first_columns_[account]); };
    const bool has_live = has(group, kLiveAccount);
    const bool has_history = has(group, kHistoryAccount);
    const bool is_partly_sealed = has(group, kSealedAccount) && has(group, kYoungAccount);
    const bool is_reload = verdict != nullptr && verdict->is_taken_for_reload;
    const bool needs_total = is_partly_sealed || (has_live && has_history) ||
                             has(group, is_reload ? kArrivedAccount : kReplacedAccount);
    for (const Account account : {kLiveAccount, kSealedAccount, kYoungAccount}) {
      if (!has_live || is_partly_sealed == (account == kLiveAccount)) continue;
      load(account);
      emit(RowKind::kLive, !needs_total);
    }
    if (has_history) {
      load(kHistoryAccount);
      if (verdict != nullptr) row_.set_span(verdict->history_span);
      emit(RowKind::kHistory, !needs_total);
    }
    if (has(group, kReplacedAccount)) {
      load(kReplacedAccount);
      if (verdict != nullptr) row_.set_span(verdict->replaced_span);
      emit(RowKind::kReplaced, false);
    }
    if (needs_total) {
      load(first_columns_[kTotalAccount] > 0 ? kTotalAccount : kLiveAccount);
      emit(RowKind::kTotal, true);
    }
    if (verdict == nullptr || is_overflow_) return;
    load(kArrivedAccount);
    emit_notes(*verdict);
  }

  void emit_notes(const GroupVerdict& verdict) {
    TimeSpan span = verdict.history_span;
    span.extend(verdict.replaced_span);
    if (verdict.late > 0) span.extend(verdict.late_span);
    row_.set_span(span);
    if (row_.events() > 0) {
      row_.keep_only_counts_and_sums();
      emit(RowKind::kArrived, false);
    }
    const auto note = [&](bool holds, RowKind kind, int64 events = 0) {
      if (!holds) return;
      row_.keep_only_keys(events);
      emit(kind, false);
    };
    note(verdict.late > 0, RowKind::kLate, verdict.late);
    note(verdict.is_suspect, RowKind::kSuspect);
    note(verdict.is_uncertain, RowKind::kUncertain);
    note(verdict.is_added, RowKind::kAdded);
    note(verdict.marks_its_period, RowKind::kAmbiguous);
  }

  const Evidence& evidence_;
  const Judgement& judgement_;
  const Shape& shape_;
  RowSink sink_;
  GroupRow row_;
  // Each has a comma and some columns for each account that is used.
  StringInfo plain_weights_ = makeStringInfo();
  StringInfo judged_weights_ = makeStringInfo();
  List* accounts_ = NIL;  // Those that are used, in the order of their columns.
  int width_ = kFirstAccount;
  bool is_overflow_ = false;               // The group at hand is a further part of a large set.
  int first_columns_[kAccountCount] = {};  // 0 for an account that is not used.
};

}  // namespace

void merge_groups(const Evidence& evidence, const Judgement& judgement, RowSink sink) {
  GroupMerger(evidence, judgement, sink).run();
}

}  // namespace hll::pg
