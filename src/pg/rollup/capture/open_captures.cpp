#include <utility>

#include "pg/rollup/capture/capture.h"
#include "pg/rollup/capture/deletions.h"
#include "pg/rollup/capture/erasure.h"
#include "pg/rollup/capture/open_captures.h"
#include "pg/rollup/catalog/auto_refresh.h"
#include "pg/rollup/catalog/row_security.h"
#include "pg/rollup/catalog/table_rows.h"
#include "pg/rollup/source/held_changes.h"

extern "C" {
#include "access/xact.h"
#include "access/xlog.h"
#include "commands/trigger.h"
#include "common/hashfn.h"
#include "port/pg_bitutils.h"
#include "postmaster/bgworker.h"
}

namespace hll::pg {
namespace {

// Replication makes a command of each row. Nothing there keeps a snapshot from between two of them,
// so its rows are held until the commit.
bool holds_until_commit() {
  return MyBgworkerEntry != nullptr && SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA;
}

struct NumberedTag {
  ChangeTag tag;
  int32 number;
  char status;
};

uint32 hash_of(const ChangeTag& tag) {
  const uint32 details = 2 * static_cast<uint32>(tag.kind) + uint32{tag.may_replace_deleted_row};
  return murmurhash32(
      hash_combine(hash_combine(tag.leaf, static_cast<uint32>(tag.stretch)), details));
}

#define SH_PREFIX TagNumbers
#define SH_ELEMENT_TYPE NumberedTag
#define SH_KEY_TYPE ChangeTag
#define SH_KEY tag
#define SH_HASH_KEY(table, key) hash_of(key)
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

// In the tables of release 3.2, only their moments can show that two rows are from one transaction.
// So there, all that follows a deletion counts as part of that statement.
int64 statement_for(const Rollup& rollup) {
  const Deletions* earlier = rollup.description.has_3_2_tables ? Deletions::find(rollup) : nullptr;
  return earlier != nullptr && earlier->last_statement != 0
             ? earlier->last_statement
             : static_cast<int64>(GetXLogInsertRecPtr());
}

// It belongs to the current context until it is given back, so an error frees it, half full.
Capture& take_capture(const Rollup& rollup) {
  Capture* capture = std::exchange(rollup.spare_capture, nullptr);
  if (capture != nullptr) {
    MemoryContextSetParent(capture->context(), CurrentMemoryContext);
  } else {
    in_context(HLL_NEW_CONTEXT("hll capture"), [&] {
      capture = create<Capture>(*rollup.definition, rollup.owner(), rollup.name,
                                rollup.needs_checksums());
    });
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
        statement_(statement_for(rollup)),
        numbers_(TagNumbers_create(context_, 1, nullptr)) {
    rollup.hold_for(context_);
  }

  bool can_take(const Rollup& rollup, const Change& change) const {
    if (rollup.meaning != rollup_.meaning || capture_.has_large_sets()) return false;
    if (!capture_.separates_tags() && !is_last(change.tag)) return false;
    if (change.command == command_) return true;
    return holds_until_commit() && !(is_retirement(change.tag.kind) && has_insertions_);
  }

  void add(const Change& change) {
    command_ = change.command;
    if (!is_last(change.tag)) switch_to(change.tag);
    capture_.add(change.values, change.nulls, last_.number, change.hash);
  }

  // Also frees it.
  void flush() {
    in_context(context_, [&] {
      write_groups();
      give_back(capture_, rollup_);
      if (!has_erasures_) return;
      warn_of_history_in_erased_groups(rollup_, moment_of(statement_, RowKind::kCorrected));
      // The stored sketches have the erased values until then.
      ask_for_refresh(rollup_.description);
    });
    MemoryContextDelete(context_);
  }

 private:
  bool is_last(const ChangeTag& tag) const { return tags_ != NIL && tag == last_.tag; }

  void switch_to(const ChangeTag& tag) {
    bool is_known = false;
    NumberedTag* found = TagNumbers_insert(numbers_, tag, &is_known);
    if (!is_known) {
      found->number = list_length(tags_);
      in_context(context_, [&] { tags_ = lappend(tags_, create<ChangeTag>(tag)); });
      has_insertions_ |= is_insertion(tag.kind);
      has_erasures_ |= tag.kind == RowKind::kCorrected && follows_all_deletes();
      if (is_retirement(tag.kind)) Deletions::of(rollup_).last_statement = statement_;
    }
    last_ = *found;
  }

  void write_groups() {
    TableAppender pending(rollup_.description.pending, command_);
    // Taking that lock may have brought news of a change to the table.
    const Rollup& current = Rollup::open(description);
    GroupRow row(current.shape, rollup_.origin);
    row.set(kProtected, BoolGetDatum(has_row_security(rollup_.source)));
    row.set(kTransaction, NullableDatum{ObjectIdGetDatum(GetTopTransactionId()), false});
    capture_.drain(&row, [&](int32 number) {
      const ChangeTag& tag = *static_cast<ChangeTag*>(list_nth(tags_, number));
      row.set_kind(tag.kind);
      row.set(kLeaf, ObjectIdGetDatum(tag.leaf));
      row.set(kStamp, Int64GetDatum(tag.leaf_stamp));
      row.set(kMoment, Int64GetDatum(moment_of(statement_, tag.kind)));
      // An erased value must not linger in a sketch here.
      if (takes_from_table(tag.kind) && !is_retirement(tag.kind)) row.keep_only_counts_and_sums();
      pending.add(row.values, row.nulls);
      note_pending_row(rollup_.description);
    });
    pending.close();
  }

  const Rollup& rollup_;
  MemoryContext context_;
  Capture& capture_;
  int64 statement_;
  CommandId command_ = InvalidCommandId;
  bool has_insertions_ = false;
  bool has_erasures_ = false;
  TagNumbers_hash* numbers_;
  List* tags_ = NIL;  // In the order of their numbers.
  NumberedTag last_{};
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
    if (event == XACT_EVENT_PRE_COMMIT) prepare_asked_refreshes();
    return;
  }
  finish_asked_refreshes(event == XACT_EVENT_COMMIT);
  held_changes = nullptr;
  end_following_deletes(TopSubTransactionId);
  Deletions::forget_all();
}

void on_subtransaction_event(SubXactEvent event, SubTransactionId subtransaction,
                             SubTransactionId /*parent*/, void* /*unused*/) {
  if (event == SUBXACT_EVENT_PRE_COMMIT_SUB) flush_before_commit();
  if (event != SUBXACT_EVENT_ABORT_SUB) return;
  while (held_changes != nullptr && held_changes->subtransaction >= subtransaction) {
    held_changes = held_changes->next;
  }
  end_following_deletes(subtransaction);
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
