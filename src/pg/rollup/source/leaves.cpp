#include "pg/rollup/source/leaves.h"
#include "pg/rollup/catalog/auto_refresh.h"
#include "pg/rollup/catalog/protection.h"
#include "pg/rollup/catalog/state.h"
#include "pg/rollup/catalog/triggers.h"
#include "pg/rollup/query/stamps.h"
#include "pg/support/catalog.h"
#include "pg/support/catalog_scan.h"
#include "pg/support/neighbours.h"
#include "pg/support/nodes.h"
#include "pg/support/sorted_lists.h"

extern "C" {
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {
namespace {

// A roll-up's triggers on one table: for INSERT, UPDATE and DELETE.
struct OwnTriggers {
  List* ids = NIL;
  int events = 0;
  bool are_always = true;
  bool are_enabled = true;
  bool have_changed_here = false;  // In this transaction.
  uint64 versions = 0;

  bool are_complete() const {
    return list_length(ids) == 3 &&
           events == (TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE);
  }
};

// The versions of the links that lead from a table up to another, or 0 if none do.
uint64 lineage_of(Oid table, Oid ancestor, Snapshot snapshot) {
  check_stack_depth();
  uint64 versions = 0;
  CatalogIndex parents(InheritsRelationId, InheritsRelidSeqnoIndexId, snapshot);
  parents.for_each({table}, [&](HeapTuple link) {
    const Oid parent = form_of<FormData_pg_inherits>(link).inhparent;
    const uint64 above = parent == ancestor ? 1 : lineage_of(parent, ancestor, snapshot);
    if (above != 0) versions = (versions + above + version_of(link)) | 1U;
  });
  parents.close();
  return versions;
}

// Unlike a partition, an inheritance child keeps its triggers while it is away, and can change the
// constraints that bound its times.
uint64 versions_of_child(Oid child, const Definition& definition, Snapshot snapshot) {
  uint64 versions = lineage_of(child, definition.source, snapshot);
  CatalogIndex constraints(ConstraintRelationId, ConstraintRelidTypidNameIndexId, snapshot);
  constraints.for_each({child}, [&](HeapTuple tuple) {
    if (form_of<FormData_pg_constraint>(tuple).contype == CONSTRAINT_CHECK) {
      versions += version_of(tuple);
    }
  });
  constraints.close();
  const AttrNumber time = definition.time_column_in(child);
  return versions + uint64{time != InvalidAttrNumber && has_no_nulls(child, time)};
}

bool is_from_this_transaction(HeapTuple tuple) {
  return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(tuple->t_data));
}

// Given the parent's, a partition's are known as their copies, which saves parsing.
OwnTriggers own_triggers(const CatalogIndex& triggers, Oid table, Oid description,
                         const OwnTriggers* of_parent) {
  OwnTriggers own;
  triggers.for_each({table}, [&](HeapTuple tuple) {
    const auto& form = form_of<FormData_pg_trigger>(tuple);
    bool is_own = of_parent != nullptr && list_member_oid(of_parent->ids, form.tgparentid);
    if (of_parent == nullptr) {
      with_scratch_memory([&] {
        is_own = description_in_when_clause(triggers.text_in(tuple, Anum_pg_trigger_tgqual)) ==
                 description;
      });
    }
    if (!is_own) return;
    own.ids = lappend_oid(own.ids, form.oid);
    own.events |= form.tgtype & TRIGGER_TYPE_EVENT_MASK;
    own.are_always &= form.tgenabled == TRIGGER_FIRES_ALWAYS;
    own.are_enabled &=
        form.tgenabled == TRIGGER_FIRES_ALWAYS || form.tgenabled == TRIGGER_FIRES_ON_ORIGIN;
    own.have_changed_here |= is_from_this_transaction(tuple);
    own.versions += version_of(tuple);
  });
  return own;
}

int64 leaf_stamp(int64 meaning, Oid file, uint64 versions) {
  return Stamp().add(meaning).add(file).add(versions).value();
}

// TRUNCATE empties such a file in place.
bool has_new_file(HeapTuple entry) {
  if (!is_from_this_transaction(entry)) return false;
  Relation table = RelationIdGetRelation(form_of<FormData_pg_class>(entry).oid);
  if (table == nullptr) return true;
  const bool is_new = has_file_of_this_transaction(table);
  RelationClose(table);
  return is_new;
}

Leaf::Blindness blindness_of(HeapTuple entry, const OwnTriggers& triggers) {
  const auto& form = form_of<FormData_pg_class>(entry);
  if (form.relkind == RELKIND_FOREIGN_TABLE) return Leaf::kRemote;
  if (form.relpersistence != RELPERSISTENCE_PERMANENT) return Leaf::kNotLogged;
  if (!triggers.are_complete() || !triggers.are_enabled) return Leaf::kNoTriggers;
  if (!triggers.are_always) return Leaf::kNotAlways;
  // Changing a trigger waits for writers, but an older snapshot does not see what they wrote.
  const bool may_miss_rows = triggers.have_changed_here && IsolationUsesXactSnapshot();
  return may_miss_rows || has_new_file(entry) ? Leaf::kOwnTransaction : Leaf::kNone;
}

class LeafSearch {
 public:
  LeafSearch(const Rollup& rollup, Snapshot snapshot)
      : rollup_(rollup),
        snapshot_(snapshot),
        tables_(RelationRelationId, ClassOidIndexId, snapshot),
        children_(InheritsRelationId, InheritsParentIndexId, snapshot),
        triggers_(TriggerRelationId, TriggerRelidNameIndexId, snapshot) {}

  List* run() {
    visit(rollup_.source, nullptr, nullptr);
    for (CatalogIndex* catalog : {&tables_, &children_, &triggers_}) catalog->close();
    return leaves_;
  }

  List* visited_tables() const { return visited_; }

 private:
  void visit(Oid table, const Leaf* parent, const OwnTriggers* of_parent) {
    check_stack_depth();
    CHECK_FOR_INTERRUPTS();
    visited_ = lappend_oid(visited_, table);
    const OwnTriggers triggers = own_triggers(triggers_, table, rollup_.description.id, of_parent);
    const bool is_child = table != rollup_.source && parent == nullptr;
    const bool is_in_shards = has_citus_ && is_distributed(table);
    if (table == rollup_.source) source_has_triggers_ = triggers.are_complete();
    auto* leaf =
        create<Leaf>(Leaf{table, parent, is_child, InvalidOid, triggers.versions, 0, Leaf::kNone});
    bool is_partitioned = false;
    bool has_children = false;
    tables_.for_each({table}, [&](HeapTuple entry) {
      const auto& form = form_of<FormData_pg_class>(entry);
      is_partitioned = form.relkind == RELKIND_PARTITIONED_TABLE && !is_in_shards;
      has_children = form.relhassubclass && !is_in_shards && rollup_.definition->has_children;
      if (is_partitioned) return;
      leaf->file = is_in_shards ? InvalidOid : form.relfilenode;
      if (is_child) leaf->versions += versions_of_child(table, *rollup_.definition, snapshot_);
      leaf->stamp = leaf->stamp_under(rollup_.meaning);
      leaf->blindness = is_in_shards ? Leaf::kRemote : blindness_of(entry, triggers);
      if (is_child && leaf->blindness == Leaf::kNoTriggers && triggers.ids == NIL &&
          source_has_triggers_ && has_privs_of_role(rollup_.description.owner, form.relowner)) {
        leaf->blindness = Leaf::kAwaitsTriggers;
      }
      leaves_ = lappend(leaves_, leaf);
    });
    if (!is_partitioned && !has_children) return;
    children_.for_each({table}, [&](HeapTuple tuple) {
      const auto& child = form_of<FormData_pg_inherits>(tuple);
      if (is_partitioned) {
        if (!child.inhdetachpending) visit(child.inhrelid, leaf, &triggers);
      } else if (!list_member_oid(visited_, child.inhrelid)) {
        // A table can inherit from several.
        visit(child.inhrelid, nullptr, nullptr);
      }
    });
  }

  const Rollup& rollup_;
  Snapshot snapshot_;
  bool has_citus_ = has_citus();
  bool source_has_triggers_ = false;
  CatalogIndex tables_;
  CatalogIndex children_;
  CatalogIndex triggers_;
  List* leaves_ = NIL;
  List* visited_ = NIL;
};

void ask_for_refresh_unless_vouched(const Rollup& rollup, Oid leaf, int64 stamp) {
  if (is_asking_needless(rollup.description) || !ActiveSnapshotSet() || IsolationIsSerializable()) {
    return;
  }
  with_scratch_memory([&] {
    const Voucher* voucher = RollupState::read(rollup).voucher_of(leaf);
    if (voucher == nullptr || voucher->stamp != stamp || has_outdated_protection(rollup)) {
      ask_for_refresh_at_commit(rollup.description);
    }
  });
}

}  // namespace

int64 Leaf::stamp_under(int64 meaning) const { return leaf_stamp(meaning, file, versions); }

List* leaves_of(const Rollup& rollup, Snapshot snapshot, List** tables) {
  LeafSearch search(rollup, snapshot);
  List* leaves = search.run();
  if (tables != nullptr) list_sort(*tables = search.visited_tables(), list_oid_cmp);
  sort_by_id<Leaf>(leaves, [](const Leaf& leaf) { return leaf.id; });
  return leaves;
}

bool has_file_of_this_transaction(Relation table) {
  return table->rd_createSubid != InvalidSubTransactionId ||
         table->rd_firstRelfilelocatorSubid != InvalidSubTransactionId;
}

bool is_below(Oid table, Oid ancestor) { return lineage_of(table, ancestor, nullptr) != 0; }

int64 stamp_of_leaf(const Rollup& rollup, Relation leaf) {
  struct Entry {
    Oid leaf;
    int64 stamp;
  };
  if (rollup.leaf_stamps == nullptr) {
    HASHCTL sizes{};
    sizes.keysize = sizeof(Oid);
    sizes.entrysize = sizeof(Entry);
    sizes.hcxt = GetMemoryChunkContext(rollup.definition);
    rollup.leaf_stamps =
        hash_create("hll leaf stamps", 8, &sizes, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
  }
  const Oid id = RelationGetRelid(leaf);
  if (const void* known = hash_search(rollup.leaf_stamps, &id, HASH_FIND, nullptr)) {
    return static_cast<const Entry*>(known)->stamp;
  }
  if (id != rollup.source && !(rollup.definition->has_children && is_below(id, rollup.source))) {
    return 0;
  }
  const bool is_child = id != rollup.source && !leaf->rd_rel->relispartition;
  CatalogIndex triggers(TriggerRelationId, TriggerRelidNameIndexId);
  const OwnTriggers own = own_triggers(triggers, id, rollup.description.id, nullptr);
  triggers.close();
  const int64 stamp = leaf_stamp(
      rollup.meaning, leaf->rd_rel->relfilenode,
      own.versions + (is_child ? versions_of_child(id, *rollup.definition, nullptr) : 0));
  // This is the first write here since the catalog changed, which may have put the leaf in doubt.
  if (hash_get_num_entries(rollup.leaf_stamps) == 0) {
    ask_for_refresh_unless_vouched(rollup, id, stamp);
  }
  static_cast<Entry*>(hash_search(rollup.leaf_stamps, &id, HASH_ENTER, nullptr))->stamp = stamp;
  return stamp;
}

}  // namespace hll::pg
