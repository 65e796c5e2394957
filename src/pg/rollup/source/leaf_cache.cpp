// Every change to a leaf invalidates its entry in the relation cache, or its parent's. But a
// transaction sends those messages a moment after snapshots begin to see it, and DISABLE TRIGGER
// does not wait for readers. It keeps the lock on its own id until it has sent them, so a list
// still holds if all the transactions that have become visible are past that, and no message has
// come.
#include <algorithm>
#include <utility>

#include "pg/rollup/source/leaf_cache.h"
#include "pg/support/sorted_lists.h"

extern "C" {
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "storage/lock.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {
namespace {

// Which transactions a snapshot sees.
struct Visibility {
  TransactionId first_unseen;
  List* running;  // The ids of earlier ones that it does not see either.

  static Visibility of(Snapshot snapshot) {
    Visibility visibility{snapshot->xmax, NIL};
    for (uint32 i = 0; i < snapshot->xcnt; ++i) {
      visibility.running = lappend_oid(visibility.running, snapshot->xip[i]);
    }
    return visibility;
  }

  bool is_contained_in(Snapshot other) const {
    return TransactionIdPrecedesOrEquals(first_unseen, other->xmax) &&
           std::all_of(other->xip, other->xip + other->xcnt, [&](TransactionId id) {
             return TransactionIdFollowsOrEquals(id, first_unseen) || list_member_oid(running, id);
           });
  }
};

struct KnownLeaves {
  Oid description;
  int64 meaning;
  MemoryContext context;
  List* leaves;
  List* tables;  // The sorted OIDs of those and of all their parents.
  // Any change that these transactions have not made sets `is_outdated`, once its messages come.
  Visibility watched_from;
  bool is_confirmed;  // The list is right for just these transactions.
  bool is_outdated;

  bool depends_on(Oid table) const {
    // A stamp has the places of rows in these catalogs, which VACUUM FULL changes.
    return !OidIsValid(table) || table == TriggerRelationId || table == InheritsRelationId ||
           table == ConstraintRelationId || table == description || sorted_list_has(tables, table);
  }

  void watch_from(Snapshot snapshot) {
    list_free(watched_from.running);
    in_context(context, [&] { watched_from = Visibility::of(snapshot); });
  }
};

List* all_known = NIL;

void note_change(Datum /*unused*/, Oid table) {
  foreach_ptr (KnownLeaves, known, all_known) known->is_outdated |= known->depends_on(table);
}

bool has_sent_its_messages(TransactionId id) {
  LOCKTAG tag;
  SET_LOCKTAG_TRANSACTION(tag, id);
  return LockAcquire(&tag, ShareLock, false, true) != LOCKACQUIRE_NOT_AVAIL &&
         LockRelease(&tag, ShareLock, false);
}

bool holds_for(const KnownLeaves& known, Snapshot snapshot) {
  // A leaf takes about as long to find as that many transactions take to check.
  constexpr uint32 kChecksPerLeaf = 32;
  const Visibility& old = known.watched_from;
  if (!known.is_confirmed ||
      snapshot->xmax - old.first_unseen > kChecksPerLeaf * list_length(known.leaves)) {
    return false;
  }
  const auto is_settled = [=](TransactionId id) {
    return XidInMVCCSnapshot(id, snapshot) || has_sent_its_messages(id);
  };
  bool are_settled = true;
  foreach_oid (id, old.running) are_settled = are_settled && is_settled(id);
  for (TransactionId id = old.first_unseen; are_settled && id != snapshot->xmax; ++id) {
    are_settled = is_settled(id);
  }
  AcceptInvalidationMessages();
  return are_settled && !known.is_outdated;
}

bool is_found_again(const KnownLeaves& known, const Rollup& rollup, Snapshot snapshot) {
  List* tables = NIL;
  const List* a = known.leaves;
  const List* b = leaves_of(rollup, snapshot, &tables);
  if (!equal(tables, known.tables) || list_length(a) != list_length(b)) return false;
  const auto is_same = [](const ListCell& first, const ListCell& second) {
    const auto& x = *static_cast<Leaf*>(first.ptr_value);
    const auto& y = *static_cast<Leaf*>(second.ptr_value);
    return x.id == y.id && x.stamp == y.stamp && x.blindness == y.blindness;
  };
  return a == NIL || std::equal(a->elements, a->elements + a->length, b->elements, is_same);
}

// Surveys of this transaction may still use the lists.
void forget_outdated() {
  ListCell* cell = nullptr;
  foreach (cell, all_known) {
    const auto* known = static_cast<KnownLeaves*>(lfirst(cell));
    if (!known->is_outdated) continue;
    MemoryContextSetParent(known->context, TopTransactionContext);
    all_known = foreach_delete_current(all_known, cell);
  }
}

KnownLeaves* known_for(const Rollup& rollup) {
  forget_outdated();
  foreach_ptr (KnownLeaves, known, all_known) {
    if (known->description == rollup.description.id) return known;
  }
  return nullptr;
}

// Changes from before the watching may have come after the snapshot. Unless there can be none, the
// list waits to be confirmed by the next search.
const List* search_and_watch(const Rollup& rollup, Snapshot snapshot) {
  static bool is_watching = false;
  if (!std::exchange(is_watching, true)) CacheRegisterRelcacheCallback(note_change, 0);
  MemoryContext context = HLL_NEW_CONTEXT("hll leaves");
  auto* known = static_cast<KnownLeaves*>(MemoryContextAllocZero(context, sizeof(KnownLeaves)));
  known->description = rollup.description.id;
  known->meaning = rollup.meaning;
  known->context = context;
  in_context(context, [&] { known->leaves = leaves_of(rollup, snapshot, &known->tables); });
  in_context(CacheMemoryContext, [&] { all_known = lappend(all_known, known); });
  MemoryContextSetParent(context, CacheMemoryContext);
  InvalidateCatalogSnapshot();
  known->watch_from(GetCatalogSnapshot(RelationRelationId));
  known->is_confirmed = known->watched_from.is_contained_in(snapshot);
  return known->leaves;
}

}  // namespace

const List* cached_leaves_of(const Rollup& rollup, Snapshot snapshot) {
  // A standby has no locks on transactions' ids.
  if (snapshot->takenDuringRecovery) return leaves_of(rollup, snapshot);
  if (KnownLeaves* known = known_for(rollup)) {
    if (!known->watched_from.is_contained_in(snapshot)) return leaves_of(rollup, snapshot);
    if (known->meaning == rollup.meaning &&
        (holds_for(*known, snapshot) ||
         (!known->is_outdated && is_found_again(*known, rollup, snapshot)))) {
      known->watch_from(snapshot);
      known->is_confirmed = true;
      return known->leaves;
    }
    known->is_outdated = true;
  }
  // A transaction's snapshots also differ in which of its own changes they see.
  return TransactionIdIsValid(GetTopTransactionIdIfAny()) ? leaves_of(rollup, snapshot)
                                                          : search_and_watch(rollup, snapshot);
}

}  // namespace hll::pg
