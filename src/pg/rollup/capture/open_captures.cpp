#include <utility>

#include "pg/rollup/capture/capture.h"
#include "pg/rollup/capture/erasure.h"
#include "pg/rollup/capture/open_captures.h"
#include "pg/rollup/capture/removed_rows.h"
#include "pg/rollup/catalog/auto_refresh.h"
#include "pg/rollup/catalog/row_security.h"
#include "pg/rollup/catalog/table_rows.h"
#include "pg/rollup/source/held_changes.h"

extern "C" {
#include "access/xact.h"
#include "access/xlog.h"
#include "commands/trigger.h"
#include "postmaster/bgworker.h"
#include "utils/numeric.h"
}

namespace hll::pg {
namespace {

// Replication makes a command of each row. Nothing there keeps a snapshot from between two of them,
// so its rows are held until the commit.
bool holds_until_commit() {
  return MyBgworkerEntry != nullptr && SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA;
}

// Nothing can be subtracted from NaN or an infinity.
bool has_unbounded_sum(const Shape& shape, const GroupRow& row) {
  for (int i = 0; i < shape.width(); ++i) {
    if (shape.column(i).role != ColumnRole::kSum || shape.column(i).type != NUMERICOID ||
        row.nulls[i]) {
      continue;
    }
    Numeric sum = DatumGetNumeric(row.values[i]);
    if (numeric_is_nan(sum) || numeric_is_inf(sum)) return true;
  }
  return false;
}

// It belongs to the current context until it is given back, so an error frees it, half full.
Capture& take_capture(const Rollup& rollup) {
  Capture* capture = std::exchange(rollup.spare_capture, nullptr);
  if (capture != nullptr) {
    MemoryContextSetParent(capture->context(), CurrentMemoryContext);
  } else {
    in_context(HLL_NEW_CONTEXT("hll capture"),
               [&] { capture = create<Capture>(*rollup.definition, rollup.owner(), rollup.name); });
  }
  return *capture;
}

void give_back(Capture& capture, const Rollup& rollup) {
  if (rollup.spare_capture != nullptr) return;
  MemoryContextSetParent(capture.context(), GetMemoryChunkContext(rollup.definition));
  rollup.spare_capture = &capture;
}

class OpenCapture : public HeldChanges {
 public:
  // It owns the current context.
  explicit OpenCapture(const Rollup& rollup)
      : HeldChanges{rollup.description.id, GetCurrentSubTransactionId(), held_changes},
        rollup_(rollup),
        context_(CurrentMemoryContext),
        capture_(take_capture(rollup)),
        // Removals come before the rows that the same statement adds.
        moment_(2 * static_cast<int64>(GetXLogInsertRecPtr())) {
    rollup.hold_for(context_);
  }

  bool can_take(const Rollup& rollup, const Change& change) const {
    if (rollup.meaning != rollup_.meaning) return false;
    if (!capture_.separates_tags() && last_tag_ != nullptr && !last_tag_->is_of(change)) {
      return false;
    }
    if (change.command == command_) return true;
    return holds_until_commit() && !(change.kind == RowKind::kRetired && has_additions_);
  }

  void add(const Change& change) {
    command_ = change.command;
    has_additions_ |= change.kind == RowKind::kLive;
    has_erasures_ |= change.kind == RowKind::kCorrected && follows_all_deletes();
    capture_.add(change.values, change.nulls, tag_of(change).number);
  }

  // Also frees it.
  void flush() {
    in_context(context_, [&] {
      write_groups();
      give_back(capture_, rollup_);
      if (!has_erasures_) return;
      warn_of_history_in_erased_groups(rollup_, moment_ + 1);
      // The stored sketches have the erased values until then.
      ask_for_refresh();
    });
    MemoryContextDelete(context_);
  }

 private:
  struct Tag {
    int32 number;
    RowKind kind;
    Oid leaf;
    int64 leaf_stamp;

    bool is_of(const Change& change) const {
      return kind == change.kind && leaf == change.leaf && leaf_stamp == change.leaf_stamp;
    }
  };

  // Rows mostly come leaf by leaf. Where they are scattered, a small table remembers recent tags.
  const Tag& tag_of(const Change& change) {
    Tag*& recent = recent_tags_[(change.leaf * 4 + static_cast<int>(change.kind)) % kRecentTags];
    for (int i = list_length(tags_); (recent == nullptr || !recent->is_of(change)) && i-- > 0;) {
      recent = static_cast<Tag*>(list_nth(tags_, i));
    }
    if (recent == nullptr || !recent->is_of(change)) {
      in_context(context_, [&] {
        recent = create<Tag>(Tag{list_length(tags_), change.kind, change.leaf, change.leaf_stamp});
        tags_ = lappend(tags_, recent);
      });
    }
    return *(last_tag_ = recent);
  }

  void write_groups() {
    TableAppender pending(rollup_.description.pending, command_);
    // Taking that lock may have brought news of a change to the table.
    const Rollup& current = Rollup::open(description);
    GroupRow row(current.shape, rollup_.origin);
    row.set(kProtected, BoolGetDatum(has_row_security(rollup_.source)));
    capture_.drain(&row, [&](int32 number) {
      const Tag& tag = *static_cast<Tag*>(list_nth(tags_, number));
      row.set_kind(tag.kind);
      row.set(kLeaf, ObjectIdGetDatum(tag.leaf));
      row.set(kStamp, Int64GetDatum(tag.leaf_stamp));
      row.set(kMoment, Int64GetDatum(moment_ + int64{tag.kind != RowKind::kRetired}));
      const bool must_recount = tag.kind != RowKind::kLive && has_unbounded_sum(current.shape, row);
      // An erased value must not linger in a sketch here.
      if (tag.kind == RowKind::kCorrected) row.clear_measures(false);
      pending.add(row.values, row.nulls);
      note_pending_row();
      if (!must_recount) return;
      row.clear_measures(true);
      row.set_kind(RowKind::kCorrected);
      pending.add(row.values, row.nulls);
    });
    pending.close();
  }

  static constexpr int kRecentTags = 1021;

  const Rollup& rollup_;
  MemoryContext context_;
  Capture& capture_;
  int64 moment_;
  CommandId command_ = InvalidCommandId;
  bool has_additions_ = false;
  bool has_erasures_ = false;
  List* tags_ = NIL;
  const Tag* last_tag_ = nullptr;
  Tag* recent_tags_[kRecentTags] = {};
};

bool is_current(const HeldChanges* capture) {
  return capture != nullptr && capture->subtransaction == GetCurrentSubTransactionId();
}

void unlink_and_flush(HeldChanges** link) {
  auto* capture = static_cast<OpenCapture*>(*link);
  *link = capture->next;
  capture->flush();
}

void flush_before_commit() {
  if (!is_current(held_changes)) return;
  PushActiveSnapshot(GetTransactionSnapshot());
  flush_captures();
  PopActiveSnapshot();
}

void on_transaction_event(XactEvent event, void* /*unused*/) {
  if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) {
    flush_before_commit();
    Assert(held_changes == nullptr);
    if (event == XACT_EVENT_PRE_COMMIT) prepare_asked_refresh();
    return;
  }
  finish_asked_refresh(event == XACT_EVENT_COMMIT);
  held_changes = nullptr;
  end_following_deletes(TopSubTransactionId);
  forget_removed_rows();
}

void on_subtransaction_event(SubXactEvent event, SubTransactionId subtransaction,
                             SubTransactionId /*parent*/, void* /*unused*/) {
  if (event == SUBXACT_EVENT_PRE_COMMIT_SUB) flush_before_commit();
  if (event != SUBXACT_EVENT_ABORT_SUB) return;
  while (held_changes != nullptr && held_changes->subtransaction >= subtransaction) {
    held_changes = held_changes->next;
  }
  end_following_deletes(subtransaction);
  undo_removed_rows(subtransaction);
}

}  // namespace

bool capture_change(const Rollup& rollup, const Change& change) {
  for (HeldChanges** link = &held_changes; is_current(*link); link = &(*link)->next) {
    if ((*link)->description != rollup.description.id) continue;
    auto* capture = static_cast<OpenCapture*>(*link);
    if (likely(capture->can_take(rollup, change))) {
      capture->add(change);
      return false;
    }
    unlink_and_flush(link);
    break;
  }
  OpenCapture* capture = nullptr;
  in_context(AllocSetContextCreate(CurTransactionContext, "hll changes", ALLOCSET_DEFAULT_SIZES),
             [&] { capture = create<OpenCapture>(rollup); });
  held_changes = capture;
  capture->add(change);
  return !holds_until_commit();
}

void flush_captures() {
  while (is_current(held_changes)) unlink_and_flush(&held_changes);
}

void init_captures() {
  RegisterXactCallback(on_transaction_event, nullptr);
  RegisterSubXactCallback(on_subtransaction_event, nullptr);
  watch_catalog();
  init_auto_refresh();
}

}  // namespace hll::pg
