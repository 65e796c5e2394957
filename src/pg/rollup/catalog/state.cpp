#include <algorithm>
#include <tuple>

#include "pg/rollup/catalog/group_row.h"
#include "pg/rollup/catalog/state.h"
#include "pg/rollup/catalog/state_columns.h"
#include "pg/rollup/catalog/table_rows.h"
#include "pg/rollup/query/stamps.h"
#include "pg/support/catalog.h"
#include "pg/support/datum.h"
#include "pg/support/sorted_lists.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/sysattr.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

// The first three are vouchers, in the order of Voucher::Trust.
enum EntryKind : uint8_t {
  kTrustedEntry,
  kProvisionalEntry,
  kDepartedEntry,
  kHeadEntry,
  kPaceEntry,
  kHorizonEntry,
  kOutlineEntry,
  kFailureEntry,
  kMissedEntry
};
constexpr const char* kEntryNames[] = {"trusted", "provisional", "departed", "head",  "pace",
                                       "horizon", "outline",     "failure",  "missed"};

// The head row has a hash of its table and of the transaction that wrote it. A rewrite keeps both,
// and a restore does not.
int64 birthmark_of(const Rollup& rollup, TransactionId writer) {
  return Stamp()
      .add(GetSystemIdentifier())
      .add(MyDatabaseId)
      .add(rollup.description.state)
      .add(writer)
      .value();
}

class NewEntry {
 public:
  NewEntry(const Rollup& rollup, int kind) : is_for_3_2_(rollup.description.has_3_2_tables) {
    std::fill_n(nulls_, kStateWidth, true);
    number(kStateOrigin, rollup.origin).number(kStateWrittenAt, GetCurrentTimestamp());
    text(kStateKind, kEntryNames[kind]);
  }

  NewEntry& set(StateColumn column, Datum value) {
    if (is_for_3_2_) column = place_in_3_2(column);
    if (column == kStateWidth) return *this;
    values_[column] = value;
    nulls_[column] = false;
    return *this;
  }
  NewEntry& number(StateColumn column, int64 value) { return set(column, Int64GetDatum(value)); }
  NewEntry& text(StateColumn column, const char* value) {
    return set(column, CStringGetTextDatum(value));
  }

  void add_to(TableAppender& table) const { table.add(values_, nulls_); }

 private:
  bool is_for_3_2_;
  Datum values_[kStateWidth] = {};
  bool nulls_[kStateWidth];
};

struct StoredEntry {
  const TupleTableSlot& row;

  NullableDatum field(StateColumn column) const {
    if (column >= row.tts_nvalid || row.tts_isnull[column]) column = place_in_3_2(column);
    return column == kStateWidth ? NullableDatum{0, true} : field_in(row, column);
  }
  int kind() const {
    const Bytes name = has(kStateKind) ? bytes_of(field(kStateKind).value) : Bytes{};
    for (int kind = 0; kind < kMissedEntry; ++kind) {
      if (name == bytes_of_chars(kEntryNames[kind], strlen(kEntryNames[kind]))) return kind;
    }
    return kMissedEntry;
  }
  bool has(StateColumn column) const { return !field(column).isnull; }
  int64 number(StateColumn column) const { return DatumGetInt64(field(column).value); }
  Oid oid(StateColumn column) const { return DatumGetObjectId(field(column).value); }
  bool flag(StateColumn column) const { return DatumGetBool(field(column).value); }
  const char* words(StateColumn column) const {
    return has(column) ? TextDatumGetCString(field(column).value) : nullptr;
  }
  TransactionId writer() const {
    bool is_null = false;
    return DatumGetTransactionId(slot_getsysattr(const_cast<TupleTableSlot*>(&row),
                                                 MinTransactionIdAttributeNumber, &is_null));
  }
  Voucher* voucher() const {
    auto* voucher = create<Voucher>(Voucher{oid(kStateLeaf),
                                            oid(kStateFile),
                                            number(kStateStamp),
                                            {number(kStateEarliest), number(kStateLatest)},
                                            static_cast<Voucher::Trust>(kind())});
    if (voucher->trust == Voucher::kDeparted) {
      voucher->departed_events = number(kStateDepartedEvents);
      voucher->stamp = 0;
    }
    if (has(kStateOldestEvent)) voucher->oldest_event = number(kStateOldestEvent);
    return voucher;
  }
};

constexpr auto kLeafOf = [](const Voucher& voucher) { return voucher.leaf; };

// These hold in any database.
void take_lasting_facts(const StoredEntry& entry, int kind, RollupState* state) {
  if (entry.has(kStateSecret)) {
    state->secrets =
        lappend(state->secrets, create<pg_uuid_t>(*DatumGetUUIDP(entry.field(kStateSecret).value)));
  }
  state->is_protected |= entry.flag(kStateProtected);
  state->has_new_source |= entry.flag(kStateHasNewSource);
  if (kind == kHorizonEntry && (state->horizon.first_period == nullptr ||
                                entry.number(kStateExpiredUntil) > state->horizon.time)) {
    state->horizon = {entry.number(kStateExpiredUntil), entry.words(kStateFirstPeriod)};
  }
  if (kind == kHeadEntry) {
    state->sealed_until = std::max(state->sealed_until, entry.number(kStateSealedUntil));
  }
  if (entry.has(kStateOutline)) {
    state->outline = PointerGetDatum(PG_DETOAST_DATUM_COPY(entry.field(kStateOutline).value));
  }
}

void take_own_facts(const StoredEntry& entry, int kind, RollupState* state) {
  switch (kind) {
    case kHeadEntry:
      state->is_own = true;
      state->meaning = entry.number(kStateMeaning);
      state->guard_versions = entry.number(kStateGuardVersions);
      state->pending_file = entry.oid(kStatePendingFile);
      state->had_groups = entry.flag(kStateHadGroups);
      state->refreshed_at = entry.number(kStateWrittenAt);
      state->refreshed_by = entry.writer();
      break;
    case kPaceEntry:
      state->pace = {static_cast<TransactionId>(entry.number(kStateKeptRefresh)),
                     entry.number(kStateKeptSince), entry.number(kStateRestUntil),
                     entry.number(kStateRecountTime)};
      break;
    case kFailureEntry:
      if (entry.number(kStateFailures) > state->failures.count) {
        state->failures = {entry.number(kStateFailures), entry.number(kStateRetryAt),
                           entry.words(kStateNote)};
      }
      break;
    case kMissedEntry: state->has_missed_writes = true; break;
    case kHorizonEntry:
    case kOutlineEntry: break;
    default: state->vouchers = lappend(state->vouchers, entry.voucher());
  }
}

// Unless `was_rewritten`, only rows with the roll-up's present origin are its own. Sets that flag
// in the result if the only head row has another origin, but was written here.
RollupState read_state(const Rollup& rollup, bool was_rewritten) {
  RollupState state{};
  TimestampTz oldest_head = DT_NOEND;
  int heads = 0;
  scan_table(rollup.description.state, [&](TupleTableSlot* row) {
    // Thousands of rows may be vouchers, which use only the first columns.
    slot_getsomeattrs(row, std::min<int>(row->tts_tupleDescriptor->natts, kStateVoucherWidth));
    const StoredEntry entry{*row};
    const int kind = entry.kind();
    heads += int{kind == kHeadEntry};
    if (kind > kDepartedEntry) {
      slot_getallattrs(row);
      take_lasting_facts(entry, kind, &state);
    }
    if (was_rewritten || entry.number(kStateOrigin) == rollup.origin) {
      take_own_facts(entry, kind, &state);
      return;
    }
    state.has_restored_rows = true;
    if (kind <= kProvisionalEntry) {
      state.restored_vouchers = lappend(state.restored_vouchers, entry.voucher());
    }
    if (kind != kHeadEntry || entry.number(kStateWrittenAt) >= oldest_head) return;
    oldest_head = entry.number(kStateWrittenAt);
    state.dumped_origin = entry.number(kStateOrigin);
    state.was_rewritten = entry.number(kStateBirthmark) == birthmark_of(rollup, entry.writer());
  });
  state.was_rewritten = was_rewritten || (state.was_rewritten && heads == 1);
  return state;
}

void append(const Rollup& rollup, const NewEntry& entry) {
  TableAppender table(rollup.description.state, GetCurrentCommandId(true));
  entry.add_to(table);
  table.close();
}

bool has_same_voucher(const RollupState* state, const Voucher& voucher) {
  const Voucher* own = state == nullptr ? nullptr : state->voucher_of(voucher.leaf);
  return own != nullptr && *own == voucher;
}

// Whether all its rows are the roll-up's own, and as this release writes them. Release 3.2 had no
// guards.
bool may_keep_rows(const RollupState& previous, const RollupState& next) {
  return previous.is_own && !previous.has_restored_rows && !previous.was_rewritten &&
         !previous.has_missed_writes && previous.guard_versions == next.guard_versions;
}

bool has_same_outline(const RollupState* previous, const RollupState& next) {
  return previous != nullptr && previous->outline != 0 && next.outline != 0 &&
         datumIsEqual(previous->outline, next.outline, false, -1);
}

const char* is_outdated_sql(const RollupState* previous, const RollupState& next) {
  if (previous == nullptr) return "true";
  StringInfo leaves = makeStringInfo();
  foreach_ptr (Voucher, voucher, previous->vouchers) {
    if (has_same_voucher(&next, *voucher)) continue;
    appendStringInfo(leaves, "%s%u", leaves->len == 0 ? "" : ",", voucher->leaf);
  }
  return psprintf("kind IN ('head', 'pace', 'failure', 'horizon'%s) OR leaf = ANY ('{%s}'::oid[])",
                  has_same_outline(previous, next) ? "" : ", 'outline'", leaves->data);
}

}  // namespace

bool Voucher::operator==(const Voucher& other) const {
  const auto fields = [](const Voucher& each) {
    return std::tie(each.leaf, each.file, each.stamp, each.bounds.earliest, each.bounds.latest,
                    each.trust, each.departed_events, each.oldest_event);
  };
  return fields(*this) == fields(other);
}

RollupState RollupState::read(const Rollup& rollup) {
  RollupState state = read_state(rollup, false);
  if (state.was_rewritten) state = read_state(rollup, true);
  sort_by_id<Voucher>(state.vouchers, kLeafOf);
  sort_by_id<Voucher>(state.restored_vouchers, kLeafOf);
  return state;
}

void RollupState::write(const Rollup& rollup, const RollupState* previous) const {
  if (previous != nullptr && !may_keep_rows(*previous, *this)) previous = nullptr;
  execute_in_snapshot(psprintf("DELETE FROM %s WHERE %s", sql_name(rollup.description.state),
                               is_outdated_sql(previous, *this)));
  TableAppender table(rollup.description.state, GetCurrentCommandId(true));
  const Datum secret =
      secrets != NIL ? PointerGetDatum(linitial(secrets)) : OidFunctionCall0(F_GEN_RANDOM_UUID);
  NewEntry(rollup, kHeadEntry)
      .set(kStateSecret, secret)
      .number(kStateMeaning, meaning)
      .number(kStateSealedUntil, sealed_until)
      .number(kStateGuardVersions, static_cast<int64>(guard_versions))
      .number(kStateBirthmark, birthmark_of(rollup, GetCurrentTransactionId()))
      .set(kStatePendingFile, ObjectIdGetDatum(current_file_of(rollup.description.pending)))
      .set(kStateProtected, BoolGetDatum(is_protected))
      .set(kStateHadGroups, BoolGetDatum(had_groups))
      .set(kStateHasNewSource, BoolGetDatum(has_new_source))
      .add_to(table);
  NewEntry(rollup, kPaceEntry)
      .number(kStateKeptRefresh, pace.kept_refresh)
      .number(kStateKeptSince, pace.kept_since)
      .number(kStateRestUntil, pace.rest_until)
      .number(kStateRecountTime, pace.recount_time)
      .add_to(table);
  if (outline != 0 && !has_same_outline(previous, *this)) {
    // This row stays ahead of the vouchers, so the view finds the secret without reading those.
    NewEntry(rollup, kOutlineEntry)
        .set(kStateSecret, secret)
        .set(kStateOutline, outline)
        .add_to(table);
  }
  if (horizon.first_period != nullptr) {
    NewEntry(rollup, kHorizonEntry)
        .number(kStateExpiredUntil, horizon.time)
        .text(kStateFirstPeriod, horizon.first_period)
        .add_to(table);
  }
  foreach_ptr (Voucher, voucher, vouchers) {
    if (has_same_voucher(previous, *voucher)) continue;
    NewEntry entry(rollup, voucher->trust);
    entry.set(kStateLeaf, ObjectIdGetDatum(voucher->leaf))
        .set(kStateFile, ObjectIdGetDatum(voucher->file))
        .number(kStateEarliest, voucher->bounds.earliest)
        .number(kStateLatest, voucher->bounds.latest);
    if (voucher->trust == Voucher::kDeparted) {
      entry.number(kStateDepartedEvents, voucher->departed_events);
    } else {
      entry.number(kStateStamp, voucher->stamp).number(kStateOldestEvent, voucher->oldest_event);
    }
    entry.add_to(table);
  }
  table.close();
  CommandCounterIncrement();
}

bool RollupState::has_secret(const pg_uuid_t* secret) const {
  foreach_ptr (pg_uuid_t, known, secrets) {
    if (memcmp(known, secret, sizeof *secret) == 0) return true;
  }
  return false;
}

const Voucher* RollupState::voucher_of(Oid leaf) const {
  return find_in_sorted<Voucher>(vouchers, leaf, kLeafOf);
}

const Voucher* RollupState::restored_voucher_of(Oid leaf) const {
  return find_in_sorted<Voucher>(restored_vouchers, leaf, kLeafOf);
}

// No refresh runs while writes are missed, so one note is enough.
void note_missed_writes(const Rollup& rollup, bool is_protected) {
  const RollupState state = RollupState::read(rollup);
  if (state.has_missed_writes && (state.is_protected || !is_protected)) return;
  append(rollup, NewEntry(rollup, kMissedEntry).set(kStateProtected, BoolGetDatum(is_protected)));
}

void note_failures(const Rollup& rollup, const Failures& failures) {
  append(rollup, NewEntry(rollup, kFailureEntry)
                     .number(kStateFailures, failures.count)
                     .number(kStateRetryAt, failures.retry_at)
                     .text(kStateNote, failures.last_message));
}

bool was_protected(const Rollup& rollup) {
  bool is_protected = RollupState::read(rollup).is_protected;
  for_each_table_row(rollup.description.pending, [&](const TupleTableSlot& row) {
    is_protected |= DatumGetBool(row.tts_values[rollup.shape.width() + kProtected]);
  });
  return is_protected;
}

}  // namespace hll::pg
