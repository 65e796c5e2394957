#include <iterator>

#include "pg/rollup/catalog/group_row.h"
#include "pg/rollup/catalog/state.h"
#include "pg/rollup/catalog/state_columns.h"
#include "pg/rollup/catalog/table_rows.h"
#include "pg/support/catalog.h"
#include "pg/support/datum.h"
#include "pg/support/sorted_lists.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/xact.h"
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

class NewEntry {
 public:
  NewEntry(const Rollup& rollup, int kind) {
    std::fill_n(nulls_, kStateWidth, true);
    number(kStateOrigin, rollup.origin).number(kStateTime, GetCurrentTimestamp());
    text(kStateKind, kEntryNames[kind]);
  }

  NewEntry& set(StateColumn column, Datum value) {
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
  Datum values_[kStateWidth] = {};
  bool nulls_[kStateWidth];
};

struct Entry {
  const TupleTableSlot& row;

  int kind() const {
    const Bytes name = has(kStateKind) ? bytes_of(row.tts_values[kStateKind]) : Bytes{};
    for (int kind = 0; kind < kMissedEntry; ++kind) {
      if (name == bytes_of_chars(kEntryNames[kind], strlen(kEntryNames[kind]))) return kind;
    }
    return kMissedEntry;
  }
  bool has(StateColumn column) const { return !row.tts_isnull[column]; }
  int64 number(StateColumn column) const { return DatumGetInt64(field_in(row, column).value); }
  Oid oid(StateColumn column) const { return DatumGetObjectId(field_in(row, column).value); }
  bool flag(StateColumn column) const { return DatumGetBool(field_in(row, column).value); }
  const char* note() const {
    return has(kStateNote) ? TextDatumGetCString(row.tts_values[kStateNote]) : nullptr;
  }
  Voucher* voucher() const {
    return create<Voucher>(Voucher{oid(kStateLeaf),
                                   oid(kStateFile),
                                   number(kStateStamp),
                                   {number(kStateEarliest), number(kStateLatest)},
                                   static_cast<Voucher::Trust>(kind())});
  }
};

Oid leaf_of(const Voucher& voucher) { return voucher.leaf; }

// These hold in any database.
void take_lasting_facts(const Entry& entry, int kind, RollupState* state) {
  if (entry.has(kStateSecret)) {
    state->secrets = lappend(state->secrets,
                             create<pg_uuid_t>(*DatumGetUUIDP(entry.row.tts_values[kStateSecret])));
  }
  state->is_protected |= entry.flag(kStateProtected);
  if (kind == kHorizonEntry && (state->horizon.first_period == nullptr ||
                                entry.number(kStateLatest) > state->horizon.time)) {
    state->horizon = {entry.number(kStateLatest), entry.note()};
  }
  if (entry.has(kStateOutline)) {
    state->outline = PointerGetDatum(PG_DETOAST_DATUM_COPY(entry.row.tts_values[kStateOutline]));
  }
}

void take_own_facts(const Entry& entry, int kind, RollupState* state) {
  switch (kind) {
    case kHeadEntry:
      state->is_own = true;
      state->meaning = entry.number(kStateStamp);
      state->guard_versions = entry.number(kStateGuardVersions);
      state->pending_file = entry.oid(kStateFile);
      state->had_groups = entry.flag(kStateHadGroups);
      state->sealed_until = entry.number(kStateEarliest);
      state->refreshed_at = entry.number(kStateTime);
      break;
    case kPaceEntry:
      state->pace = {static_cast<TransactionId>(entry.number(kStateStamp)),
                     entry.number(kStateEarliest), entry.number(kStateLatest)};
      break;
    case kFailureEntry:
      if (entry.number(kStateStamp) > state->failures.count) {
        state->failures = {entry.number(kStateStamp), entry.number(kStateLatest), entry.note()};
      }
      break;
    case kMissedEntry: state->has_missed_writes = true; break;
    case kHorizonEntry:
    case kOutlineEntry: break;
    default: state->vouchers = lappend(state->vouchers, entry.voucher());
  }
}

void append(const Rollup& rollup, const NewEntry& entry) {
  TableAppender table(rollup.description.state, GetCurrentCommandId(true));
  entry.add_to(table);
  table.close();
}

}  // namespace

const char* Horizon::is_unexpired_sql(const Shape& shape, const char* period) const {
  if (first_period == nullptr) return "true";
  // postgres_fdw can send this form of IS NOT TRUE.
  return psprintf("((%s) < %s::%s) IS DISTINCT FROM true", period, quote_literal_cstr(first_period),
                  format_type_be(shape.period_type()));
}

RollupState RollupState::read(const Rollup& rollup) {
  RollupState state{};
  TimestampTz oldest_head = DT_NOEND;
  for_each_table_row(rollup.description.state, [&](const TupleTableSlot& row) {
    const Entry entry{row};
    const int kind = entry.kind();
    take_lasting_facts(entry, kind, &state);
    if (entry.number(kStateOrigin) == rollup.origin) {
      take_own_facts(entry, kind, &state);
      return;
    }
    state.has_restored_rows = true;
    if (kind <= kProvisionalEntry) {
      state.restored_vouchers = lappend(state.restored_vouchers, entry.voucher());
    }
    if (kind != kHeadEntry || entry.number(kStateTime) >= oldest_head) return;
    oldest_head = entry.number(kStateTime);
    state.dumped_origin = entry.number(kStateOrigin);
  });
  sort_by_id<Voucher>(state.vouchers, leaf_of);
  sort_by_id<Voucher>(state.restored_vouchers, leaf_of);
  return state;
}

void RollupState::write(const Rollup& rollup, bool is_whole) const {
  execute_in_snapshot(psprintf("DELETE FROM %s WHERE %s", sql_name(rollup.description.state),
                               is_whole ? "true" : "kind IN ('head', 'pace', 'failure')"));
  TableAppender table(rollup.description.state, GetCurrentCommandId(true));
  NewEntry(rollup, kHeadEntry)
      .set(kStateSecret, secrets != NIL ? PointerGetDatum(linitial(secrets))
                                        : OidFunctionCall0(F_GEN_RANDOM_UUID))
      .number(kStateStamp, meaning)
      .number(kStateEarliest, sealed_until)
      .number(kStateGuardVersions, static_cast<int64>(guard_versions))
      .set(kStateFile, ObjectIdGetDatum(current_file_of(rollup.description.pending)))
      .set(kStateProtected, BoolGetDatum(is_protected))
      .set(kStateHadGroups, BoolGetDatum(had_groups))
      .add_to(table);
  NewEntry(rollup, kPaceEntry)
      .number(kStateStamp, pace.kept_refresh)
      .number(kStateEarliest, pace.kept_since)
      .number(kStateLatest, pace.rest_until)
      .add_to(table);
  if (is_whole && outline != 0) {
    NewEntry(rollup, kOutlineEntry).set(kStateOutline, outline).add_to(table);
  }
  if (is_whole && horizon.first_period != nullptr) {
    NewEntry(rollup, kHorizonEntry)
        .number(kStateLatest, horizon.time)
        .text(kStateNote, horizon.first_period)
        .add_to(table);
  }
  foreach_ptr (Voucher, voucher, is_whole ? vouchers : NIL) {
    NewEntry(rollup, voucher->trust)
        .set(kStateLeaf, ObjectIdGetDatum(voucher->leaf))
        .set(kStateFile, ObjectIdGetDatum(voucher->file))
        .number(kStateStamp, voucher->stamp)
        .number(kStateEarliest, voucher->bounds.earliest)
        .number(kStateLatest, voucher->bounds.latest)
        .add_to(table);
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
  return find_in_sorted<Voucher>(vouchers, leaf, leaf_of);
}

const Voucher* RollupState::restored_voucher_of(Oid leaf) const {
  return find_in_sorted<Voucher>(restored_vouchers, leaf, leaf_of);
}

// No refresh runs while writes are missed, so one note is enough.
void note_missed_writes(const Rollup& rollup, bool is_protected) {
  const RollupState state = RollupState::read(rollup);
  if (state.has_missed_writes && (state.is_protected || !is_protected)) return;
  append(rollup, NewEntry(rollup, kMissedEntry).set(kStateProtected, BoolGetDatum(is_protected)));
}

void note_failures(const Rollup& rollup, const Failures& failures) {
  append(rollup, NewEntry(rollup, kFailureEntry)
                     .number(kStateStamp, failures.count)
                     .number(kStateLatest, failures.retry_at)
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
