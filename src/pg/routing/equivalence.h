// What an expression must be like for a roll-up's value of it to stand for a reader's own.
#pragma once

#include "pg/rollup/query/portability.h"
#include "pg/support/nodes.h"

namespace hll::pg {

// Whether the current role may run every function in them.
bool may_execute(Node* expressions);

// Whether the node itself, apart from its arguments, can raise an error.
bool may_raise_error(Node* node);
// The same for any node in the expressions.
bool may_raise_error_in(Node* expressions);

// Of a sketch aggregate.
bool has_constant_options(const Aggref* call);
// Whether it is hll_count_distinct.
bool is_estimated_count(const Aggref* call);
// The aggregate that gives the sketch which such a call counts.
Oid sketch_behind(const Aggref* estimated_count);
// Whether a NULL is the same to it as no row. All NULLs make an empty sketch, and no rows none.
bool skips_null(const Aggref* call);
// Whether a roll-up's measure of the same role is the call, apart from their filters and from the
// width of their integers.
bool are_same_aggregate(const Aggref* call, const Aggref* measure);

// Whether a column is NOT NULL in the table and in all that a query of it reads.
bool is_never_null(Oid table, bool with_children, AttrNumber column);

}  // namespace hll::pg
