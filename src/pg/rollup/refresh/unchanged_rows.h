// A recount makes all groups of a period anew, and most come out as they were. Writing those again
// would only cost WAL, and leave dead rows.
#pragma once

#include "pg/rollup/catalog/rollup.h"
#include "pg/support/places.h"

namespace hll::pg {

class UnchangedRows {
 public:
  // Given the stored rows that a settlement replaces.
  UnchangedRows(const Rollup& rollup, const Places& replaced);

  // If one of those has the same bytes as this new row, it stays, and this returns true.
  bool keep_twin_of(const TupleTableSlot& row);
  // Returns the replaced rows that do not stay.
  Places finish();

 private:
  struct OldRow {
    uint32 hash;
    bool stays;
    ItemPointerData place;
  };

  bool is_compared(int column) const;
  uint32 hash_of(const TupleTableSlot& row) const;
  bool is_same(const TupleTableSlot& a, const TupleTableSlot& b) const;
  const TupleTableSlot& fetch(ItemPointerData place);

  const Shape& shape_;
  Relation stored_;
  TupleTableSlot* slot_;
  OldRow* rows_;  // In the order of their hashes.
  size_t count_;
};

}  // namespace hll::pg
