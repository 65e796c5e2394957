// Different spellings of one expression, which the planner leaves as they are.
#pragma once

#include "pg/support/nodes.h"

namespace hll::pg {

// A copy with the same values, in the one spelling that routing compares.
Node* respelled(Node* expressions);

// Whether each row that meets all the conditions is known to meet the other one.
bool implies(const List* conditions, Node* other);

// The integer inside casts that only widen it, or else the value itself.
Expr* without_widening(Expr* value);

}  // namespace hll::pg
