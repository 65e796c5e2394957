// Matching a column of text against one value: =, <>, starts_with(), and LIKE with no wildcard but
// %.
#pragma once

#include "pg/batch/rows/expression.h"

namespace hll::pg {

// Null for any other call.
Expression* text_match_for(const Call& call);

}  // namespace hll::pg
