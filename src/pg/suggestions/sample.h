// A random share of a table's rows, with a hash of each term's value.
#pragma once

#include "pg/suggestions/source_table.h"
#include "pg/suggestions/terms.h"

namespace hll::pg {

// The hash of NULL, and of nothing else.
constexpr uint32 kNullHash = 0;

struct SampledColumn {
  uint32* hashes;
  // For the integers of an exact set: a hash of the chunk in which each would be stored.
  uint32* chunks;
  double bytes;  // Of all its values.
};

struct Sample {
  double share;  // The chance with which each row has come in.
  int rows;
  SampledColumn* columns;  // By the numbers of the terms.
};

// Many candidates are sized from the small sample, and the few that are chosen from the large one.
struct Samples {
  Sample small;
  Sample large;

  // Reads the table once. The same table gives the same samples.
  static Samples of(const SourceTable& source, const Terms& terms, const Bitmapset* wanted);
};

}  // namespace hll::pg
