// Whether a value that a roll-up has computed is the one that any reader would compute.
#pragma once

#include "pg/rollup/query/shape.h"
#include "pg/support/nodes.h"

namespace hll::pg {

// Whether the expressions could give a reader another result than they gave the roll-up, which
// evaluates them earlier, as its owner and under fixed settings.
bool may_differ_for_reader(Node* expressions);

// Whether they call a function that is not written in C.
bool calls_users_code(Node* expressions);

// Null if the column, which has that value, can stand for it in a reader's query. Otherwise the
// rest of a sentence that starts with the column's name.
const char* why_unfit_for_readers(Node* value, const ShapeColumn& column);

}  // namespace hll::pg
