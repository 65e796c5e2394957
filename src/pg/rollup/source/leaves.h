// The tables that hold a source's rows: its partitions at the lowest level, or else itself and its
// inheritance children. A hypertable's chunks are such children.
#pragma once

#include "pg/rollup/catalog/rollup.h"
#include "pg/times/times.h"

extern "C" {
#include "utils/relcache.h"
#include "utils/snapshot.h"
}

namespace hll::pg {

struct Leaf {
  // Why the leaf could change without getting a new stamp.
  enum Blindness : uint8_t {
    kNone,
    kOwnTransaction,  // This transaction can still empty its file, or sees too old a snapshot.
    kNotAlways,       // Its triggers do not fire for replication.
    kAwaitsTriggers,  // It is a new inheritance child, which a refresh gives triggers.
    kNoTriggers,      // They are disabled or gone.
    kNotLogged,
    kRemote,
    kPolled,  // A survey of a polled roll-up puts this in the place of the previous three.
  };

  Oid id;
  const Leaf* parent;  // A partitioned table, of which only `id` and `parent` are set.
  bool is_child;       // By inheritance.
  Oid file;
  uint64 versions;  // Of the catalog rows that a change behind our back would touch.
  int64 stamp;      // Under the roll-up's present meaning.
  Blindness blindness;

  // It changes with the meaning, the leaf's file, and its `versions`.
  int64 stamp_under(int64 meaning) const;
};

// As the snapshot sees them, in the order of their OIDs. It takes no lock on them. `tables` gets
// the sorted OIDs of all tables of the source, also the partitioned ones.
List* leaves_of(const Rollup& rollup, Snapshot snapshot, List** tables = nullptr);
// Whether it is a partition or child of the other, at any depth, and even while it is being
// detached.
bool is_below(Oid table, Oid ancestor);
// Whether this transaction has created, truncated or rewritten it.
bool has_file_of_this_transaction(Relation table);
// For a writer: the stamp that leaves_of() would give it now, or 0 if it is no part of the source.
int64 stamp_of_leaf(const Rollup& rollup, Relation leaf);

}  // namespace hll::pg
