#include "pg/rollup/source/survey.h"
#include "pg/rollup/catalog/group_row.h"
#include "pg/rollup/catalog/row_security.h"
#include "pg/rollup/catalog/table_rows.h"
#include "pg/rollup/source/held_changes.h"
#include "pg/rollup/source/leaf_bounds.h"
#include "pg/rollup/source/polling.h"
#include "pg/support/catalog.h"
#include "pg/support/catalog_scan.h"
#include "pg/support/sorted_lists.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/xact.h"
#include "catalog/indexing.h"
#include "utils/inval.h"
}

namespace hll::pg {
namespace {

void* as_list_item(int64 stamp) { return DatumGetPointer(Int64GetDatum(stamp)); }

// Unlike GetLatestSnapshot(), the catalog's snapshot may be taken while workers run.
const List* latest_leaves_of(const Rollup& rollup) {
  InvalidateCatalogSnapshot();
  PushActiveSnapshot(GetCatalogSnapshot(RelationRelationId));
  const List* latest = leaves_of(rollup, GetActiveSnapshot());
  PopActiveSnapshot();
  return latest;
}

bool has_bounded_voucher(const List* vouchers) {
  foreach_ptr (Voucher, voucher, vouchers) {
    if (!voucher->bounds.is_all()) return true;
  }
  return false;
}

}  // namespace

const char* has_stamp_sql(const List* stamps) {
  StringInfo list = makeStringInfo();
  foreach_ptr (void, stamp, stamps) {
    appendStringInfo(list, "%s" INT64_FORMAT, list->len == 0 ? "" : ",",
                     DatumGetInt64(PointerGetDatum(stamp)));
  }
  return psprintf("stamp = ANY ('{%s}'::bigint[])", list->data);
}

Survey::Survey(const Rollup& rollup)
    : state(RollupState::read(rollup)),
      rollup_(rollup),
      is_attached_(rollup.why_detached() == nullptr) {
  probe_stored_rows();
  if (is_attached_) find_leaves();
  read_pending_rows();
  if (!is_attached_) {
    doubt = {};
    refresh_would_help_ = false;
    return;
  }
  note_missing_leaves();
  find_later_stamps();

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
  if (must_rewrite_all || is_blind) add_unseen_change(kAllTimes);
}

void Survey::add_unseen_change(TimeSpan times) {
  doubt.add(times);
  possible_losses.add(times);
  refresh_would_help_ = true;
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
                                           : each->first_moment == kNever &&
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
  return list_length(latest) == list_length(leaves);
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

bool has_newer_groups(const Rollup& rollup) {
  const Oid stored = rollup.description.stored;
  bool is_newer = false;
  CatalogIndex tables(RelationRelationId, ClassOidIndexId, GetActiveSnapshot());
  tables.for_each({stored}, [&](HeapTuple entry) {
    is_newer |= form_of<FormData_pg_class>(entry).relfilenode != current_file_of(stored);
  });
  tables.close();
  return is_newer;
}

void require_groups_in_snapshot(const Rollup& rollup) {
  if (!IsolationUsesXactSnapshot() || !has_newer_groups(rollup)) return;
  ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
          errmsg("the groups of roll-up \"%s\" were rewritten after this transaction's snapshot",
                 rollup.name),
          errhint("The transaction might succeed if retried."));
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
  const char* query = psprintf("SELECT %s, %s, %s, %s", first("origin", "true", "origin"),
                               first("origin", "true", "origin DESC"),
                               first("latest", "origin = $1 AND kind = 'history'", "latest DESC"),
                               first("latest", "origin = $1 AND kind = 'suspended'", "latest"));
  const Argument origin{INT8OID, Int64GetDatum(rollup_.origin)};
  const auto take = [&](const TupleTableSlot& row) {
    for (const int column : {0, 1}) {
      has_restored_rows |=
          !row.tts_isnull[column] && DatumGetInt64(row.tts_values[column]) != rollup_.origin;
    }
    has_stored_rows = !row.tts_isnull[0];
    if (!row.tts_isnull[2]) history_until = DatumGetInt64(row.tts_values[2]);
    has_suspended_rows = !row.tts_isnull[3];
  };
  with_index_scans([&] { for_each_row(query, {origin}, take, Planning::kKept); });
  if (!has_restored_rows) return;
  for_each_row(psprintf("SELECT kind, max(latest) FROM %s WHERE origin <> $1 GROUP BY 1", stored),
               {origin}, [&](const TupleTableSlot& row) {
                 const RowKind kind = row_kind_of(row.tts_values[0]);
                 const Time latest = DatumGetInt64(row.tts_values[1]);
                 if (kind == RowKind::kLive) restored_until = latest;
                 if (kind == RowKind::kHistory) history_until = std::max(history_until, latest);
                 has_suspended_rows |= kind == RowKind::kSuspended;
               });
}

void Survey::find_leaves() {
  const List* all = leaves_of(rollup_, GetActiveSnapshot());
  foreach_ptr (Leaf, leaf, all) {
    if (leaf->blindness != Leaf::kRemote) continue;
    is_polled = rollup_.options().follows_deletes();
    if (!is_polled) unpolled_table = leaf->id;
  }
  if (is_polled) young_from = start_of_follow(rollup_);
  foreach_ptr (Leaf, leaf, all) {
    if (is_polled && leaf->blindness >= Leaf::kNoTriggers) leaf->blindness = Leaf::kPolled;
    auto* found = create<SurveyedLeaf>(SurveyedLeaf{
        *leaf, list_length(leaves), state.voucher_of(leaf->id), kEmptySpan, 0, false, kNever});
    leaves = lappend(leaves, found);
    if (found->is_vouched_for()) {
      found->bounds = found->voucher->bounds;
      continue;
    }
    found->bounds = bounds_of(*leaf, *rollup_.definition, GetActiveSnapshot()).times;
    doubt.add(found->bounds);
    possible_losses.add(found->bounds);
    refresh_would_help_ |= found->is_newcomer() || found->voucher->stamp != leaf->stamp ||
                           leaf->blindness < Leaf::kNoTriggers;
    // It may have been attached again with other bounds.
    if (found->is_newcomer()) continue;
    doubt.add(found->voucher->bounds);
    possible_losses.add(found->voucher->bounds);
  }
}

SurveyedLeaf* Survey::find_leaf(Oid id) const {
  return find_in_sorted<SurveyedLeaf>(leaves, id,
                                      [](const SurveyedLeaf& each) { return each.leaf.id; });
}

void Survey::read_pending_rows() {
  for_each_table_row(rollup_.description.pending,
                     [&](const TupleTableSlot& row) { note_pending_row(row); });
}

void Survey::note_pending_row(const TupleTableSlot& row) {
  const auto field = [&](Bookkeeping column) {
    return row.tts_values[rollup_.shape.width() + column];
  };
  const RowKind kind = row_kind_of(field(kKind));
  const TimeSpan span{DatumGetInt64(field(kEarliest)), DatumGetInt64(field(kLatest))};
  const int64 events = DatumGetInt64(field_in(row, rollup_.shape.events_index()).value);
  const bool adds = kind == RowKind::kLive || kind == RowKind::kReturned;
  const bool takes_away = kind == RowKind::kCorrected || kind == RowKind::kRetired;

  ++pending_rows;
  has_suspended_rows |= kind == RowKind::kSuspended;
  has_pending_history |= kind != RowKind::kLive && kind != RowKind::kCorrected;
  if (kind == RowKind::kRetired || kind == RowKind::kHistory) {
    history_until = std::max(history_until, span.latest);
  }
  if (kind == RowKind::kLive) {
    pending_events += events;
    earliest_added = std::min(earliest_added, span.earliest);
  }
  // Counts and sums could follow a correction by themselves, but a sketch cannot.
  if (kind == RowKind::kCorrected) {
    doubt.add(span);
    refresh_would_help_ = true;
  }
  const Oid leaf_id = DatumGetObjectId(field(kLeaf));
  const int64 stamp = DatumGetInt64(field(kStamp));
  const bool is_carried = !OidIsValid(leaf_id) && DatumGetInt64(field(kMoment)) != kRelease31Moment;
  if (kind == RowKind::kLive && is_carried && !has_stored_rows) note_carried_row(row);
  if (DatumGetInt64(field(kOrigin)) != rollup_.origin) {
    has_restored_rows = true;
    if (adds) restored_until = std::max(restored_until, span.latest);
    if (adds || takes_away) note_restored_row(leaf_id, stamp, span);
    return;
  }
  if (!adds && !takes_away) return;
  if (takes_away) first_removal = std::min(first_removal, DatumGetInt64(field(kMoment)));

  SurveyedLeaf* leaf = find_leaf(leaf_id);
  if (leaf != nullptr) leaf->captured_events += adds ? events : -events;
  if (leaf != nullptr && leaf->leaf.stamp == stamp) {
    leaf->first_moment = std::min(leaf->first_moment, DatumGetInt64(field(kMoment)));
    return;
  }
  add_unseen_change(span);
  if (!OidIsValid(leaf_id)) return;
  if (leaf == nullptr) {
    missing_leaves_ = list_append_unique_oid(missing_leaves_, leaf_id);
    lost_leaves.add(span);
  }
  if (list_member_ptr(outdated_stamps, as_list_item(stamp))) return;
  outdated_stamps = lappend(outdated_stamps, as_list_item(stamp));
  const Voucher* voucher = state.voucher_of(leaf_id);
  // A roll-up's first vouchers have no stamp.
  if (voucher != nullptr && (voucher->stamp == stamp || voucher->stamp == 0)) return;
  interim_stamps = lappend(interim_stamps, as_list_item(stamp));
  if (leaf != nullptr) later_stamps = lappend(later_stamps, as_list_item(stamp));
}

// Its leaf may have changed unseen before the dump was made.
void Survey::note_restored_row(Oid leaf, int64 stamp, TimeSpan span) {
  restored_times_.add(span);
  const Voucher* voucher = state.restored_voucher_of(leaf);
  if (OidIsValid(leaf) && state.restored_vouchers != NIL &&
      (voucher == nullptr || voucher->stamp != stamp)) {
    later_stamps = list_append_unique_ptr(later_stamps, as_list_item(stamp));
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

void Survey::note_missing_leaves() {
  foreach_ptr (Voucher, voucher, state.vouchers) {
    if (voucher->trust == Voucher::kDeparted || find_leaf(voucher->leaf) != nullptr) continue;
    lost_leaves.add(voucher->bounds);
    add_unseen_change(voucher->bounds);
  }
}

// A row with a new stamp follows the change that made the stamp. The rows of a lost leaf can only
// come back in a new one, or in a default partition. Without either, a provisional voucher is all
// that could hide a change, and nothing tells when that was.
void Survey::find_later_stamps() {
  foreach_ptr (SurveyedLeaf, leaf, leaves) {
    if (leaf->first_moment == kNever) continue;
    const bool has_new_stamp = leaf->is_newcomer() || leaf->voucher->stamp != leaf->leaf.stamp;
    if (has_new_stamp ||
        (!lost_leaves.is_empty()
             ? bounds_of(leaf->leaf, *rollup_.definition, GetActiveSnapshot()).is_default
             : !leaf->is_vouched_for())) {
      later_stamps = lappend(later_stamps, as_list_item(leaf->leaf.stamp));
      moment_of_change = std::min(moment_of_change, leaf->first_moment);
    }
  }
}

List* Survey::departed_leaves() const {
  List* departed = NIL;
  foreach_oid (id, missing_leaves_) {
    const Voucher* voucher = state.voucher_of(id);
    if (voucher != nullptr && voucher->trust == Voucher::kDeparted) {
      departed = lappend_oid(departed, id);
    }
  }
  return departed;
}

RollupState Survey::settled_state(int64 lost_events) const {
  RollupState settled = state;
  settled.is_protected = has_row_security(rollup_.source);
  settled.meaning = rollup_.meaning;
  settled.guard_versions = rollup_.guards.versions;
  settled.sealed_until = young_from;
  settled.vouchers = NIL;
  const auto add = [&](Voucher voucher) {
    settled.vouchers = lappend(settled.vouchers, create<Voucher>(voucher));
  };
  foreach_ptr (SurveyedLeaf, each, leaves) {
    const Leaf& leaf = each->leaf;
    add({leaf.id, leaf.file, leaf.stamp, each->bounds,
         leaf.blindness == Leaf::kNone ? Voucher::kTrusted : Voucher::kProvisional});
  }
  // A departed leaf is remembered for as long as it has the rows that it left with. One that got a
  // new file as it left may have other rows, so its return is ambiguous.
  foreach_ptr (Voucher, voucher, state.vouchers) {
    const Oid file =
        find_leaf(voucher->leaf) == nullptr ? current_file_of(voucher->leaf) : InvalidOid;
    if (!OidIsValid(file)) continue;
    if (voucher->trust != Voucher::kDeparted) {
      add({voucher->leaf, file, file == voucher->file ? lost_events : 0, kEmptySpan,
           Voucher::kDeparted});
    } else if (file == voucher->file) {
      add(*voucher);
    }
  }
  foreach_oid (id, missing_leaves_) {
    if (state.voucher_of(id) == nullptr && OidIsValid(current_file_of(id))) {
      add({id, current_file_of(id), lost_events, kEmptySpan, Voucher::kDeparted});
    }
  }
  return settled;
}

}  // namespace hll::pg
