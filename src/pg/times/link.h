// One call in a chain, and what it does to the order of times.
#pragma once

#include <initializer_list>

#include "pg/support/nodes.h"

extern "C" {
#include "utils/lsyscache.h"
}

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
struct Link {
  Oid function = InvalidOid;
  Oid collation = InvalidOid;
  List* arguments = NIL;
  int varying = -1;
  bool is_comparison = false;

  Node* argument(int index) const { return static_cast<Node*>(list_nth(arguments, index)); }
  Oid type_of(int index) const { return getBaseType(exprType(argument(index))); }
};

// The function and arguments of any call or operator. Its `varying` is -1.
Link call_in(Node* node);
// Its `varying` is -1 for any other node.
Link link_of(Node* node);
Order order_of(const Link& link);
// Which argument names the zone that the call works in, or -1.
int zone_argument_of(const Link& link);
// For a field or the text of a time: the shortest unit of the local clock that it looks at. Else
// null.
const char* unit_behind(const Link& link);

bool is_time_type(Oid type);
bool has_name(const char* name, std::initializer_list<const char*> names);
Node* without_relabeling(Node* node);
// Of a constant text, in lower case. Else "".
const char* word_in(Node* node);

}  // namespace hll::pg
