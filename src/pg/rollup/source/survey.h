// What a snapshot shows of a roll-up without reading the source: which times are in doubt, and why.
#pragma once

#include "pg/rollup/catalog/state.h"
#include "pg/rollup/source/leaves.h"

extern "C" {
#include "nodes/bitmapset.h"
}

namespace hll::pg {

// The moment of the rows that release 3.1 wrote. They keep it until the first refresh.
constexpr int64 kRelease31Moment = -1;

struct SurveyedLeaf {
  Leaf leaf;
  int index;               // Among the survey's.
  const Voucher* voucher;  // It may be outdated, or null.
  TimeSpan bounds;
  int64 captured_events;   // What its pending rows have added, less what they have taken away.
  bool is_known_newcomer;  // Also after a restore, where all leaves lack a voucher.
  int64 first_moment;      // Of its pending rows that have its present stamp.

  // Whether the stored and pending rows account for all that has happened to it. For a polled leaf,
  // that is as of the last refresh.
  bool is_vouched_for() const {
    return !is_newcomer() && voucher->stamp == leaf.stamp &&
           (voucher->trust == Voucher::kTrusted || leaf.blindness == Leaf::kPolled);
  }
  // Whether it was not part of the source at the last refresh, as far as the vouchers say.
  bool is_newcomer() const { return voucher == nullptr || voucher->trust == Voucher::kDeparted; }
  // Whether it left with its rows, which became history, and is back with the same file.
  bool has_returned() const {
    return is_newcomer() && voucher != nullptr && voucher->file == leaf.file;
  }
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is only one at a time.
class Survey {
 public:
  static constexpr int64 kNever = PG_INT64_MAX;

  // Under the active snapshot. SPI must be connected, as the owner.
  explicit Survey(const Rollup& rollup);

  // The state to store, once the doubt has been settled and so many events were found gone.
  RollupState settled_state(int64 lost_events) const;
  bool has_new_vouchers() const { return !doubt.is_empty() || state.has_restored_rows; }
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
  // The OIDs of the leaves that had left the source by the last refresh, are still away,
  // and have pending rows. A writer can finish after DETACH CONCURRENTLY has begun.
  List* departed_leaves() const;
  SurveyedLeaf* find_leaf(Oid id) const;

  RollupState state;
  List* leaves = NIL;  // Empty if the roll-up is detached.

  bool is_polled = false;
  // If so, the start of `follow`. A refresh seals the times before it.
  Time young_from = kNullTime;
  // A remote leaf of a roll-up that is not.
  Oid unpolled_table = InvalidOid;

  // Where the table must be read. It is empty if the roll-up is detached.
  TimeSet doubt;
  // Where rows may have gone unseen.
  TimeSet possible_losses;
  TimeSet lost_leaves;  // The part of that where they certainly have.
  // The stamps of pending rows whose leaf has changed unseen since they were written.
  List* outdated_stamps = NIL;
  // Those of rows that came after such a change, in a leaf where they can repeat what it removed.
  List* later_stamps = NIL;
  int64 moment_of_change = kNever;  // That of the first such row.
  // Those of rows that were written between two such changes, and so may be gone again.
  List* interim_stamps = NIL;
  // If not, the vouchers do not say which leaves are new.
  bool knows_leaves = true;
  bool must_rewrite_all = false;
  // The query has a new meaning, and nothing has happened to the table unseen.
  bool has_only_new_meaning = false;
  // The positions of the keys and counts that the rows from an earlier query lack.
  Bitmapset* unknown_columns = nullptr;

  // Rows that another roll-up wrote are in the tables. They have events up to that time.
  bool has_restored_rows = false;
  Time restored_until = kNullTime - 1;
  // The moment of the first UPDATE or DELETE. A restore only inserts, so it was over by then.
  int64 first_removal = kNever;

  bool has_stored_rows = false;
  int64 pending_rows = 0;
  bool has_pending_history = false;
  int64 pending_events = 0;  // Those that were added.
  Time earliest_added = kInfiniteFuture + 1;
  Time history_until = kNullTime - 1;
  bool has_suspended_rows = false;

 private:
  void probe_stored_rows();
  void find_leaves();
  void read_pending_rows();
  void note_pending_row(const TupleTableSlot& row);
  void note_missing_leaves();
  void note_restored_row(Oid leaf, int64 stamp, TimeSpan span);
  void note_carried_row(const TupleTableSlot& row);
  void find_later_stamps();
  void find_known_newcomers();
  bool are_leaves_unchanged() const;
  void add_unseen_change(TimeSpan times);

  const Rollup& rollup_;
  bool is_attached_;
  bool refresh_would_help_ = false;
  bool has_carried_rows_ = false;
  TimeSet restored_times_;      // Those of restored pending rows.
  List* missing_leaves_ = NIL;  // The OIDs of those that only pending rows tell of.
};

// Whether the stored table has been rewritten since the active snapshot. After pg_repack, that
// snapshot may miss rows. The second raises a serialization failure then.
bool has_newer_groups(const Rollup& rollup);
void require_groups_in_snapshot(const Rollup& rollup);

// SQL: whether a row has one of the stamps in such a list.
const char* has_stamp_sql(const List* stamps);

}  // namespace hll::pg
