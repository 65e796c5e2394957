// Different spellings of one expression, which the planner leaves as they are.
#pragma once

#include "pg/support/nodes.h"

namespace hll::pg {

// A copy with the same values, in the one spelling that routing compares.
Node* respelled(Node* expressions);

// A further respelling of a condition, or a List of them. It is true for the same rows, but may be
// NULL where the condition is false.
Node* respelled_condition(Node* condition);

// Whether each row that meets all the conditions is known to meet the other one.
bool implies(const List* conditions, Node* other);

// The integer inside casts that only widen it, or else the value itself.
Expr* without_widening(Expr* value);

}  // namespace hll::pg
