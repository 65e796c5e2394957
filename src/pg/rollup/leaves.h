// The tables that hold a source's rows: itself, or its partitions at the lowest level.
#pragma once

#include "pg/rollup/rollup.h"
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
    kNoTriggers,      // They are disabled or gone.
    kNotLogged,       // It is foreign or unlogged.
  };

  Oid id;
  const Leaf* parent;  // A partitioned table, of which only `id` and `parent` are set.
  Oid file;
  uint64 trigger_versions;
  int64 stamp;  // Under the roll-up's present meaning.
  Blindness blindness;

  // It changes with the meaning, the leaf's file, and any change to its triggers.
  int64 stamp_under(int64 meaning) const;
};

// As the snapshot sees them, in the order of their OIDs. It takes no lock on them.
List* leaves_of(const Rollup& rollup, Snapshot snapshot);
// Whether it is a partition of the table, at any depth, and even while it is being detached.
bool is_below(Oid partition, Oid table);
// For a writer: the stamp that leaves_of() would give it now, or 0 if it is no part of the source.
int64 stamp_of_leaf(const Rollup& rollup, Relation leaf);

struct LeafBounds {
  TimeSpan times;  // All of them, unless it is partitioned by ranges of the time column.
  bool is_default;
};

LeafBounds bounds_of(const Leaf& leaf, const Definition& definition, Snapshot snapshot);

}  // namespace hll::pg
