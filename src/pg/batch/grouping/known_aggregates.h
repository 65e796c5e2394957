// The one table of the aggregates that this extension can compute itself.
#pragma once

#include "pg/values/member_type.h"

extern "C" {
#include "nodes/primnodes.h"
}

namespace hll::pg {

// Which Measure computes it.
enum class Method : uint8_t {
  kSketch,
  kExactCount,  // count(DISTINCT), or the same from a roll-up's sets.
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

// Null for an aggregate that batches cannot compute. Except in an exact count, DISTINCT and ORDER
// BY are not looked at.
const KnownAggregate* known_aggregate(const Aggref* call);

inline bool is_exact_count(const Aggref* call) {
  const KnownAggregate* known = known_aggregate(call);
  return known != nullptr && known->method == Method::kExactCount;
}

// Whether a set can hold the call's first argument.
bool has_member_type(const Aggref* call);
// None unless the call is count(DISTINCT x) for a type that a set can hold.
std::optional<MemberType> counted_type_of(const Aggref* call);

}  // namespace hll::pg
