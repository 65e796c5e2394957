// A chain is a row's time under calls that keep or reverse its order, apart from a clock that is
// set: casts, zones, rounding, shifts, scaling, and a comparison. Their other arguments are the
// same for all rows. So the ends of a span tell whether the chain has one value throughout it.
#pragma once

#include "pg/support/nodes.h"
#include "pg/times/times.h"

namespace hll::pg {

// Chains are proved constant only within these times, from about 1900 to 2200.
constexpr TimeSpan kOrdinaryTimes{-100 * 365 * USECS_PER_DAY, 200 * 365 * USECS_PER_DAY};

// A chain with integers of 32 bits overflows within the ordinary times, so only a caller that
// catches the error at each evaluation can use one.
enum class Overflow : uint8_t { kExcluded, kCaught };

bool is_time_chain(Node* node, const Var* time, Overflow overflow = Overflow::kExcluded);

// Whether a chain's other arguments can be evaluated even where the query would not get to them.
bool has_safe_arguments(Node* chain);

// A chain that changes whenever the node does: the node itself, or one behind a field or the text
// of a time, as in extract(dow FROM ts). Else null.
Node* chain_for(Node* node, const Var* time, Overflow overflow = Overflow::kExcluded);

// The date or timestamp column that a key rounds, so that later times never get an earlier value.
// Else null.
Var* column_rounded_by(Expr* key);

// Whether any call in it looks only at a time's month, or at a longer unit.
bool rounds_to_months(Node* expression);

// The chains that all rows must make true to meet a condition, which bound their times.
List* bounds_in(Node* condition, const Var* time);

// Outside it, no time meets these bounds, which must have no parameters.
TimeSpan range_within(const List* bounds);

class TimeChain {
 public:
  // It evaluates the other arguments, which must have no parameters.
  explicit TimeChain(Node* chain);
  // Null if it raises an error for some ordinary time, as it does with an unknown unit or zone.
  static TimeChain* unless_failing(Node* chain);

  // False where that is in doubt.
  bool is_constant_over(TimeSpan span) const;
  // For a comparison: a span outside which it is never true.
  TimeSpan where_true() const;
  // Where a comparison changes, or kNullTime.
  Time turning_point() const;
  bool is_true_early() const { return DatumGetBool(at(kOrdinaryTimes.earliest).value); }
  // The times around this one that have its value, to within a second.
  TimeSpan span_around(Time time) const;

 private:
  struct Step;

  void add_steps(Node* chain);
  NullableDatum at(Time time) const;
  bool are_same(NullableDatum a, NullableDatum b) const;
  Time last_like(Time from, Time towards, int64 tolerance) const;

  Oid time_type_ = InvalidOid;
  Oid result_type_;
  List* steps_ = NIL;
  bool keeps_order_ = true;  // Even where a clock is set.
};

}  // namespace hll::pg
