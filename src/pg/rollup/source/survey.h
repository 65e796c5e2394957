// What a snapshot shows of a roll-up without reading the source: which times are in doubt, and why.
#pragma once

#include "pg/rollup/catalog/state.h"
#include "pg/rollup/catalog/table_rows.h"
#include "pg/rollup/source/leaves.h"

extern "C" {
#include "nodes/bitmapset.h"
}

namespace hll::pg {

// The events that a settlement has found gone from the table, which no trigger saw leave.
class MissedLosses {
 public:
  void add(int64 events, TimeSpan times);
  // The most that can have been at those times.
  int64 within(TimeSpan times) const;

 private:
  struct Loss {
    int64 events;
    TimeSpan times;
  };
  List* losses_ = NIL;
};

struct SurveyedLeaf {
  Leaf leaf;
  int index;               // Among the survey's.
  const Voucher* voucher;  // It may be outdated, or null.
  TimeSpan bounds;
  int64 captured_events;   // What its pending rows have added, less what they have taken away.
  bool is_known_newcomer;  // Also after a restore, where all leaves lack a voucher.
  bool is_written_to;      // It has pending rows with its present stamp.
  // Those came after a missed change, and can repeat what that removed.
  bool follows_change;
  Time oldest_event;  // As for a Voucher. A polled recount brings it up to date.

  // Whether the stored and pending rows account for all that has happened to it. For a polled leaf,
  // that is as of the last refresh.
  bool is_vouched_for() const {
    return !is_newcomer() && voucher->stamp == leaf.stamp &&
           (voucher->trust == Voucher::kTrusted || leaf.blindness == Leaf::kPolled);
  }
  // Whether it was not part of the source at the last refresh, as far as the vouchers say.
  bool is_newcomer() const { return voucher == nullptr || voucher->trust == Voucher::kDeparted; }
  // Whether it had left the source by then, so that its rows became history.
  bool is_reattached() const { return is_newcomer() && voucher != nullptr; }
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is only one at a time.
class Survey {
 public:
  // Under the active snapshot. SPI must be connected, as the owner.
  explicit Survey(const Rollup& rollup, Conflicts with_writers = Conflicts::kTracked);

  // The state to store, once the doubt has been settled.
  RollupState settled_state(const MissedLosses& losses) const;
  // Whether a refresh would leave less in doubt.
  bool refresh_would_help() const { return refresh_would_help_; }
  bool has_pending_rows() const { return pending_rows > 0; }
  bool has_disabled_triggers() const;
  // A snapshot does not hide TRUNCATE, a rewrite, ATTACH or a new body of a function. If any has
  // come since, what the table shows and what this has found do not belong together.
  bool is_source_unchanged() const;
  // Whether a leaf that no refresh had counted has been dropped, detached or emptied since. Its
  // rows are then neither in the table nor in the history that the snapshot shows.
  bool has_lost_new_leaf() const;
  SurveyedLeaf* find_leaf(Oid id) const;
  // Whether another roll-up, or this one in another database, wrote a row with that origin.
  bool is_restored(int64 origin) const { return origin != rollup_.origin && !state.was_rewritten; }

  RollupState state;
  List* leaves = NIL;  // Empty if the roll-up is detached.

  bool is_polled = false;
  // If so, the start of `follow`. A refresh seals the times before it.
  Time young_from = kNullTime;
  // A remote leaf, if the roll-up has one and is not polled.
  Oid unpolled_table = InvalidOid;

  // Where the table must be read. It is empty if the roll-up is detached.
  TimeSet doubt;
  bool has_unseen_changes = false;
  // Where events that the last refresh counted may have gone unseen.
  TimeSet possible_losses;
  TimeSet lost_leaves;  // Where leaves have certainly gone.
  // The stamps of pending rows that were written after one missed change of their leaf, and before
  // another or a restore.
  List* interim_stamps = NIL;
  // False after a restore, when the vouchers cannot say which leaves are new.
  bool knows_leaves = true;
  bool must_rewrite_all = false;
  // The query has a new meaning, and nothing has happened to the table unseen.
  bool has_only_new_meaning = false;
  // The positions of the keys and counts that the rows from an earlier query lack.
  Bitmapset* unknown_columns = nullptr;

  bool has_other_origins = false;  // In the stored or the pending table.
  // Rows that another roll-up wrote are there. They have events up to that time.
  bool has_restored_rows = false;
  Time restored_until = kNullTime - 1;
  // The moment of the first UPDATE or DELETE among the pending rows of that origin. A restore only
  // inserts, so it was over by then.
  int64 first_removal_of(int64 origin) const;

  bool has_stored_rows = false;
  int64 pending_rows = 0;
  int64 folded_rows = 0;             // Among those.
  bool has_pending_history = false;  // Some pending rows do more than change the live events.
  int64 pending_events = 0;          // Those that were added.
  // The earliest time of a pending insertion that could be a reload.
  Time earliest_arrival = kInfiniteFuture + 1;
  Time history_until = kNullTime - 1;
  bool has_ambiguous_periods = false;  // As of the last refresh.

 private:
  void probe_stored_rows();
  void note_history(RowKind kind, Time latest);
  void find_leaves();
  void note_pending_row(const TupleTableSlot& row);
  void note_folded_row(int64 origin, TimeSpan span);
  const Voucher* take_voucher(Oid leaf, int* next);
  void note_restored_row(Oid leaf, int64 stamp, TimeSpan span);
  void note_carried_row(const TupleTableSlot& row);
  struct FirstRemoval {
    int64 origin;
    int64 moment;
  };
  FirstRemoval* find_first_removal(int64 origin) const;
  void note_removal(int64 origin, int64 moment);
  void find_leaves_after_changes();
  void bring_back_expired_periods();
  void find_known_newcomers();
  bool are_leaves_unchanged() const;
  void add_unseen_change(TimeSpan times);

  const Rollup& rollup_;
  bool is_attached_;
  bool refresh_would_help_ = false;
  bool has_carried_rows_ = false;
  Time earliest_wide_arrival_ = kInfiniteFuture + 1;  // Of those with several times in a row.
  TimeSet restored_times_;                            // Those of restored pending rows.
  List* first_removals_ = NIL;
  List* missing_leaves_ = NIL;  // The OIDs of those that only pending rows tell of.
};

// For a List of stamps.
inline void* as_list_item(int64 stamp) { return DatumGetPointer(Int64GetDatum(stamp)); }

}  // namespace hll::pg
