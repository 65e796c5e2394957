// The one table of the aggregates that this extension can compute itself.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "nodes/primnodes.h"
}

namespace hll::pg {

// Which Measure computes it.
enum class Method : uint8_t {
  kSketch,
  kCount,
  kIntegerSum,
  kIntegerMin,
  kIntegerMax,
  kNumericSum,
  kStock
};

struct KnownAggregate {
  Method method;
  // The aggregate that gives a whole's result from its parts' results, or null if there is none.
  // For a sketch it is the extension's, and otherwise PostgreSQL's. "avg" stands for the merged sum
  // divided by the merged count.
  const char* merged_by;
  // Adding floats in another order changes their last digits, and a list shows the order itself.
  bool is_order_sensitive;
  // Its state holds all its values, as array_agg's does.
  bool collects = false;

  bool is_sketch() const { return method == Method::kSketch; }
  bool fits_rollup() const { return merged_by != nullptr && !is_order_sensitive; }
};

// Null for an aggregate that batches cannot compute. DISTINCT and ORDER BY are not looked at.
const KnownAggregate* known_aggregate(const Aggref* call);

}  // namespace hll::pg
