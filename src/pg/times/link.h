// One call in a chain, and what it does to the order of times.
#pragma once

#include "pg/support/calls.h"
#include "pg/times/times.h"

namespace hll::pg {

// What a call does to the order of its varying argument.
enum class Order : uint8_t {
  kInDoubt,
  kKept,            // Or reversed.
  kKeptBetween,     // Between any two changes of the zone's offset.
  kKeptAwayFrom,    // Only far from them, since a local time can be skipped or come twice.
  kDependsOnShift,  // It adds an interval.
};

// A call of time_bucket or one of PostgreSQL's functions, of which one argument has columns.
struct Link : CallParts {
  int varying = -1;  // The index of that argument.
  bool is_comparison = false;
};

// Its `varying` is -1 for any other node.
Link link_of(Node* node);
Order order_of(const Link& link);
// Which argument names the zone that the call works in, or -1.
int zone_argument_of(const CallParts& call);
// For a field or the text of a time: the shortest unit of the local clock that it looks at. Else
// null.
const char* unit_behind(const Link& link);

}  // namespace hll::pg
