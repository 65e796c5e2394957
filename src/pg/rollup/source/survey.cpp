#include "pg/rollup/source/survey.h"
#include "pg/rollup/catalog/group_row.h"
#include "pg/rollup/catalog/row_security.h"
#include "pg/rollup/source/held_changes.h"
#include "pg/rollup/source/leaf_bounds.h"
#include "pg/rollup/source/leaf_cache.h"
#include "pg/rollup/source/polling.h"
#include "pg/support/catalog.h"
#include "pg/support/sorted_lists.h"
#include "pg/support/spi.h"

extern "C" {
#include "catalog/pg_class.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

// Unlike GetLatestSnapshot(), the catalog's snapshot may be taken while workers run.
template <typename Read>
auto as_of_now(Read read) {
  InvalidateCatalogSnapshot();
  PushActiveSnapshot(GetCatalogSnapshot(RelationRelationId));
  const auto result = read();
  PopActiveSnapshot();
  return result;
}

const List* latest_leaves_of(const Rollup& rollup) {
  return as_of_now([&] { return cached_leaves_of(rollup, GetActiveSnapshot()); });
}

// TimescaleDB drops the compressed rows at once, and an older snapshot does not see their new
// versions. To that snapshot the chunk is empty, although it has the same stamp.
bool has_decompressed_a_chunk() {
  const List* before = compressed_chunk_ids();
  if (before == NIL) return false;
  return list_difference_int(before, as_of_now(compressed_chunk_ids)) != NIL;
}

bool has_bounded_voucher(const List* vouchers) {
  foreach_ptr (Voucher, voucher, vouchers) {
    if (!voucher->bounds.is_all()) return true;
  }
  return false;
}

}  // namespace

void MissedLosses::add(int64 events, TimeSpan times) {
  losses_ = lappend(losses_, create<Loss>(Loss{events, times}));
}

int64 MissedLosses::within(TimeSpan times) const {
  int64 events = 0;
  foreach_ptr (Loss, loss, losses_) events += loss->times.overlaps(times) ? loss->events : 0;
  return events;
}

Survey::Survey(const Rollup& rollup, Conflicts with_writers)
    : state(RollupState::read(rollup)),
      rollup_(rollup),
      is_attached_(rollup.why_detached() == nullptr) {
  probe_stored_rows();
  if (is_attached_) find_leaves();
  for_each_table_row(
      rollup.description.pending, [&](const TupleTableSlot& row) { note_pending_row(row); },
      with_writers);
  if (!is_attached_) {
    doubt = {};
    refresh_would_help_ = false;
    return;
  }
  find_leaves_after_changes();
  bring_back_expired_periods();
  // A pending row that spans several times may straddle the history's end, which costs a recount at
  // each read.
  refresh_would_help_ |= earliest_wide_arrival_ <= history_until;

  knows_leaves = state.is_own && !has_restored_rows;
  find_known_newcomers();
  const bool has_lost_rows = (state.had_groups && !has_stored_rows) ||
                             state.pending_file != current_file_of(rollup.description.pending);
  const bool is_blind = !knows_leaves || has_lost_rows || state.has_restored_rows ||
                        state.has_missed_writes || has_unflushed_changes(rollup.description.id);
  // A change in a type can change the hash by which a group is found.
  must_rewrite_all = !knows_leaves || state.meaning != rollup.meaning;
  // Anyone may have changed the rows while a guard was off. Polled rows answer no query.
  must_rewrite_all |= state.guard_versions != rollup.guards.versions && !is_polled;
  // Before its first refresh a roll-up has no meaning, and its rows may be of leaves that are gone.
  has_only_new_meaning =
      must_rewrite_all && state.meaning != 0 && !is_blind && are_leaves_unchanged();
  if (!must_rewrite_all && !is_blind) return;
  add_unseen_change(kAllTimes);
  possible_losses.add(kAllTimes);
}

void Survey::add_unseen_change(TimeSpan times) {
  doubt.add(times);
  has_unseen_changes = refresh_would_help_ = true;
}

// After `expire` has been lengthened, the table may still have events of periods that had expired.
void Survey::bring_back_expired_periods() {
  const ::Interval* expire = rollup_.options().expire;
  const TimestampTz now = GetCurrentTimestamp();
  if (state.horizon.first_period == nullptr ||
      (expire != nullptr && time_before(now, expire) >= state.horizon.time)) {
    return;
  }
  const Horizon wanted = Horizon::wanted_by(rollup_, now);
  if (wanted.has_same_period(state.horizon)) return;
  add_unseen_change({kInfinitePast, state.horizon.time});
  state.horizon = wanted;
}

bool Survey::are_leaves_unchanged() const {
  foreach_ptr (SurveyedLeaf, each, leaves) {
    if (each->voucher == nullptr || each->voucher->trust != Voucher::kTrusted ||
        each->voucher->stamp != each->leaf.stamp_under(state.meaning)) {
      return false;
    }
  }
  return lost_leaves.is_empty();
}

// After a restore, a leaf is new if the roll-up knew nothing of its times.
void Survey::find_known_newcomers() {
  TimeSet known = restored_times_;
  foreach_ptr (Voucher, voucher, state.restored_vouchers) {
    if (!voucher->bounds.is_all()) known.add(voucher->bounds);
  }
  foreach_ptr (SurveyedLeaf, each, leaves) {
    each->is_known_newcomer = knows_leaves ? each->is_newcomer()
                                           : !each->is_written_to &&
                                                 has_bounded_voucher(state.restored_vouchers) &&
                                                 !known.overlaps(each->bounds);
  }
}

bool Survey::is_source_unchanged() const {
  AcceptInvalidationMessages();
  const Rollup& current = Rollup::open(rollup_.description.id);
  if (current.meaning != rollup_.meaning) return false;
  const List* latest = latest_leaves_of(current);
  foreach_ptr (Leaf, leaf, latest) {
    const SurveyedLeaf* surveyed = find_leaf(leaf->id);
    if (surveyed == nullptr || surveyed->leaf.stamp != leaf->stamp) return false;
  }
  return list_length(latest) == list_length(leaves) && !has_decompressed_a_chunk();
}

bool Survey::has_lost_new_leaf() const {
  int missing = 0;
  foreach_ptr (SurveyedLeaf, each, leaves) missing += int{each->is_known_newcomer};
  if (missing == 0) return false;
  foreach_ptr (Leaf, leaf, latest_leaves_of(rollup_)) {
    const SurveyedLeaf* surveyed = find_leaf(leaf->id);
    missing -= int{surveyed != nullptr && surveyed->is_known_newcomer &&
                   surveyed->leaf.file == leaf->file};
  }
  return missing > 0;
}

bool Survey::has_disabled_triggers() const {
  foreach_ptr (SurveyedLeaf, each, leaves) {
    if (each->leaf.blindness == Leaf::kNoTriggers) return true;
  }
  return false;
}

// The stored table's index on (origin, kind, latest, earliest) answers each of these at once.
void Survey::probe_stored_rows() {
  const char* stored = rollup_.stored_sql();
  const auto first = [&](const char* column, const char* condition, const char* order) {
    return psprintf("(SELECT %s FROM %s WHERE %s ORDER BY %s LIMIT 1)", column, stored, condition,
                    order);
  };
  const auto is_rare = [](RowKind kind) {
    return kind == RowKind::kReplaced || marks_ambiguity(kind);
  };
  const char* query =
      psprintf("SELECT %s, %s, %s, EXISTS (SELECT FROM %s WHERE origin = $1 AND %s)",
               first("origin", "true", "origin"), first("origin", "true", "origin DESC"),
               first("latest", psprintf("origin = $1 AND kind = %s", kind_sql(RowKind::kHistory)),
                     "latest DESC"),
               stored, has_kind_sql(is_rare));
  const Argument origin{INT8OID, Int64GetDatum(rollup_.origin)};
  bool has_rare_rows = false;
  const auto take = [&](const TupleTableSlot& row) {
    has_stored_rows = !row.tts_isnull[0];
    for (const int column : {0, 1}) {
      has_other_origins |=
          has_stored_rows && DatumGetInt64(row.tts_values[column]) != rollup_.origin;
    }
    if (!row.tts_isnull[2]) note_history(RowKind::kHistory, DatumGetInt64(row.tts_values[2]));
    has_rare_rows = DatumGetBool(row.tts_values[3]);
  };
  const auto take_latest = [&](const TupleTableSlot& row) {
    const RowKind kind = row_kind_of(row.tts_values[0]);
    const Time latest = DatumGetInt64(row.tts_values[1]);
    if (kind == RowKind::kLive) restored_until = latest;
    note_history(kind, latest);
  };
  const auto latest_where = [&](const char* condition) {
    return psprintf("SELECT kind, max(latest) FROM %s WHERE %s GROUP BY 1", stored, condition);
  };
  with_index_scans([&] {
    for_each_row(query, {origin}, take, Planning::kKept);
    if (!has_rare_rows) return;
    for_each_row(latest_where(psprintf("origin = $1 AND %s", has_kind_sql(is_rare))), {origin},
                 take_latest, Planning::kKept);
  });
  if (has_other_origins) for_each_row(latest_where("origin <> $1"), {origin}, take_latest);
  has_restored_rows = has_other_origins && !state.was_rewritten;
}

void Survey::note_history(RowKind kind, Time latest) {
  if (holds_history(kind)) history_until = std::max(history_until, latest);
  has_ambiguous_periods |= marks_ambiguity(kind);
}

void Survey::find_leaves() {
  const List* all = cached_leaves_of(rollup_, GetActiveSnapshot());
  foreach_ptr (Leaf, leaf, all) {
    if (leaf->blindness != Leaf::kRemote) continue;
    is_polled = rollup_.options().follows_deletes();
    if (!is_polled) unpolled_table = leaf->id;
  }
  if (is_polled) young_from = start_of_follow(rollup_);
  int next_voucher = 0;
  foreach_ptr (Leaf, leaf, all) {
    const Voucher* voucher = take_voucher(leaf->id, &next_voucher);
    auto* found = create<SurveyedLeaf>(SurveyedLeaf{
        *leaf, list_length(leaves), voucher, kEmptySpan, 0, false, false, false,
        voucher == nullptr || voucher->oldest_event == kNullTime ? kInfiniteFuture
                                                                 : voucher->oldest_event});
    if (is_polled && leaf->blindness >= Leaf::kNoTriggers) found->leaf.blindness = Leaf::kPolled;
    leaves = lappend(leaves, found);
    if (found->is_vouched_for()) {
      found->bounds = voucher->bounds;
      continue;
    }
    found->bounds = bounds_of(*leaf, *rollup_.definition, GetActiveSnapshot()).times;
    doubt.add(found->bounds);
    has_unseen_changes = true;
    refresh_would_help_ |= found->is_newcomer() || voucher->stamp != leaf->stamp ||
                           leaf->blindness < Leaf::kNoTriggers;
    if (found->is_newcomer()) continue;
    // It may have been attached again with other bounds.
    doubt.add(voucher->bounds);
    possible_losses.add(voucher->bounds);
  }
  take_voucher(OID_MAX, &next_voucher);
}

// Leaves and vouchers have the same order. Those that this passes over have lost their leaves.
const Voucher* Survey::take_voucher(Oid leaf, int* next) {
  while (*next < list_length(state.vouchers)) {
    const auto* voucher = static_cast<Voucher*>(list_nth(state.vouchers, *next));
    if (voucher->leaf > leaf) break;
    ++*next;
    if (voucher->leaf == leaf) return voucher;
    if (voucher->trust == Voucher::kDeparted) continue;
    lost_leaves.add(voucher->bounds);
    possible_losses.add(voucher->bounds);
    add_unseen_change(voucher->bounds);
  }
  return nullptr;
}

SurveyedLeaf* Survey::find_leaf(Oid id) const {
  return find_in_sorted<SurveyedLeaf>(leaves, id,
                                      [](const SurveyedLeaf& each) { return each.leaf.id; });
}

Survey::FirstRemoval* Survey::find_first_removal(int64 origin) const {
  foreach_ptr (FirstRemoval, first, first_removals_) {
    if (first->origin == origin) return first;
  }
  return nullptr;
}

int64 Survey::first_removal_of(int64 origin) const {
  const FirstRemoval* first = find_first_removal(origin);
  return first == nullptr ? PG_INT64_MAX : first->moment;
}

void Survey::note_removal(int64 origin, int64 moment) {
  if (FirstRemoval* first = find_first_removal(origin)) {
    first->moment = std::min(first->moment, moment);
  } else {
    first_removals_ = lappend(first_removals_, create<FirstRemoval>(FirstRemoval{origin, moment}));
  }
}

void Survey::note_pending_row(const TupleTableSlot& row) {
  const auto field = [&](Bookkeeping column) {
    return row.tts_values[rollup_.shape.width() + column];
  };
  const RowKind kind = row_kind_of(field(kKind));
  const TimeSpan span{DatumGetInt64(field(kEarliest)), DatumGetInt64(field(kLatest))};
  const int64 events = DatumGetInt64(field_in(row, rollup_.shape.events_index()).value);
  const int64 moment = DatumGetInt64(field(kMoment));

  ++pending_rows;
  note_history(kind, span.latest);
  if (adds_to_table(kind)) pending_events += events;
  if (moment == kFoldedMoment) {
    note_folded_row(DatumGetInt64(field(kOrigin)), span);
    return;
  }
  if (kind == RowKind::kRefilled ||
      (kind == RowKind::kLive && rollup_.options().expects_reloads())) {
    earliest_arrival = std::min(earliest_arrival, span.earliest);
    if (span.length() > 0) earliest_wide_arrival_ = std::min(earliest_wide_arrival_, span.earliest);
  }
  has_pending_history |= changes_history(kind);
  // Counts and sums could follow a removal by themselves, but a sketch cannot.
  if (takes_from_table(kind)) {
    doubt.add(span);
    refresh_would_help_ = true;
    note_removal(DatumGetInt64(field(kOrigin)), moment);
  }
  const Oid leaf_id = DatumGetObjectId(field(kLeaf));
  const int64 stamp = DatumGetInt64(field(kStamp));
  const bool is_carried = !OidIsValid(leaf_id) && moment != kRelease31Moment;
  if (adds_to_table(kind) && is_carried && !has_stored_rows) note_carried_row(row);
  if (is_restored(DatumGetInt64(field(kOrigin)))) {
    has_other_origins = has_restored_rows = true;
    if (adds_to_table(kind)) restored_until = std::max(restored_until, span.latest);
    if (changes_table(kind)) note_restored_row(leaf_id, stamp, span);
    return;
  }
  if (!changes_table(kind)) return;

  SurveyedLeaf* leaf = find_leaf(leaf_id);
  if (leaf != nullptr) leaf->captured_events += table_sign_of(kind) * events;
  if (leaf != nullptr && leaf->leaf.stamp == stamp) {
    leaf->is_written_to = true;
    return;
  }
  add_unseen_change(span);
  if (!OidIsValid(leaf_id)) return;
  if (leaf == nullptr) {
    missing_leaves_ = list_append_unique_oid(missing_leaves_, leaf_id);
    lost_leaves.add(span);
  }
  const Voucher* voucher = state.voucher_of(leaf_id);
  // A voucher without a stamp does not say whether the leaf changed before the row was written.
  if (voucher != nullptr && (voucher->stamp == stamp || voucher->stamp == 0)) return;
  interim_stamps = list_append_unique_ptr(interim_stamps, as_list_item(stamp));
}

// A refresh has accounted for its events, so it counts as a stored row does.
void Survey::note_folded_row(int64 origin, TimeSpan span) {
  ++folded_rows;
  if (!is_restored(origin)) return;
  has_other_origins = has_restored_rows = true;
  restored_until = std::max(restored_until, span.latest);
}

// Its leaf may have changed unseen before the dump was made.
void Survey::note_restored_row(Oid leaf, int64 stamp, TimeSpan span) {
  restored_times_.add(span);
  const Voucher* voucher = state.restored_voucher_of(leaf);
  if (OidIsValid(leaf) && state.restored_vouchers != NIL &&
      (voucher == nullptr || voucher->stamp != stamp)) {
    interim_stamps = list_append_unique_ptr(interim_stamps, as_list_item(stamp));
  }
}

// A column is unknown if it is NULL in all rows that were carried over.
void Survey::note_carried_row(const TupleTableSlot& row) {
  for (int i = 0; i < rollup_.shape.width(); ++i) {
    const ColumnRole role = rollup_.shape.column(i).role;
    if (role != ColumnRole::kKey && role != ColumnRole::kCount) continue;
    if (!row.tts_isnull[i]) {
      unknown_columns = bms_del_member(unknown_columns, i + 1);
    } else if (!has_carried_rows_) {
      unknown_columns = bms_add_member(unknown_columns, i + 1);
    }
  }
  has_carried_rows_ = true;
}

// A row with a new stamp follows the change that made the stamp. The rows of a lost leaf can only
// come back in a new one, or in a default partition. Without either, a provisional voucher is all
// that could hide a change, and nothing tells when that was.
void Survey::find_leaves_after_changes() {
  foreach_ptr (SurveyedLeaf, leaf, leaves) {
    if (!leaf->is_written_to) continue;
    leaf->follows_change =
        leaf->is_newcomer() || leaf->voucher->stamp != leaf->leaf.stamp || state.meaning == 0 ||
        (!lost_leaves.is_empty()
             ? bounds_of(leaf->leaf, *rollup_.definition, GetActiveSnapshot()).is_default
             : !leaf->is_vouched_for());
  }
}

RollupState Survey::settled_state(const MissedLosses& losses) const {
  RollupState settled = state;
  settled.is_protected = has_row_security(rollup_.source);
  settled.meaning = rollup_.meaning;
  settled.guard_versions = rollup_.guards.versions;
  settled.sealed_until = young_from;
  settled.has_new_source = false;
  settled.vouchers = NIL;
  const auto add = [&](Voucher voucher) {
    settled.vouchers = lappend(settled.vouchers, create<Voucher>(voucher));
  };
  foreach_ptr (SurveyedLeaf, each, leaves) {
    const Leaf& leaf = each->leaf;
    add({leaf.id, leaf.file, leaf.stamp, each->bounds,
         leaf.blindness == Leaf::kNone ? Voucher::kTrusted : Voucher::kProvisional, 0,
         each->oldest_event});
  }
  // A departed leaf is remembered for as long as it exists, with the file that it left with.
  const auto add_departed = [&](Oid leaf, Oid file, int64 events) {
    if (find_leaf(leaf) != nullptr || get_rel_name(leaf) == nullptr) return;
    add({leaf, file, 0, kEmptySpan, Voucher::kDeparted, events});
  };
  foreach_ptr (Voucher, voucher, state.vouchers) {
    add_departed(voucher->leaf, voucher->file,
                 voucher->trust == Voucher::kDeparted ? voucher->departed_events
                                                      : losses.within(voucher->bounds));
  }
  foreach_oid (id, missing_leaves_) {
    if (state.voucher_of(id) == nullptr) {
      add_departed(id, current_file_of(id), losses.within(kAllTimes));
    }
  }
  sort_by_id<Voucher>(settled.vouchers, [](const Voucher& each) { return each.leaf; });
  return settled;
}

}  // namespace hll::pg
