// The times that a leaf can hold.
#pragma once

#include "pg/rollup/source/leaves.h"

namespace hll::pg {

struct LeafBounds {
  // All of them, unless its partition bounds or, for an inheritance child, its constraints say
  // less.
  TimeSpan times;
  bool is_default;
};

LeafBounds bounds_of(const Leaf& leaf, const Definition& definition, Snapshot snapshot);

}  // namespace hll::pg
