// The table hll_sketch_cache, which keeps each partition's sketches between runs of hll_analyze.
//
// It is read and written like a catalog, below SQL. So no role needs rights on it, no trigger can
// run, and callers must check for themselves that the user may read the partition.
#pragma once

#include "pg/planner/changes.h"

namespace hll::pg {

class SketchCache {
 public:
  struct Entry {
    ChangeMark mark;
    int64 rows;
    Datum sketch;
  };

  explicit SketchCache(Oid extension_schema);
  void close();

  // Only heap tables in a partition or inheritance tree are worth keeping.
  static bool keeps(Oid table);

  bool find(Oid table, AttrNumber column, Entry* entry);
  void store(Oid table, AttrNumber column, const Entry& entry);
  void forget(Oid table);

  // Removes the entries of what was dropped, detached, truncated or retyped: for one table, or for
  // all with InvalidOid.
  void remove_stale(Oid table);

 private:
  template <typename Visitor>
  void visit(Oid table, AttrNumber column, Visitor visitor);
  bool try_lock(Oid table);
  bool remove(Oid table, AttrNumber column);

  Relation cache_;
};

}  // namespace hll::pg
