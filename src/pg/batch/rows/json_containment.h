// Whether a column of jsonb contains a constant object whose leaves are scalars: the operator @>.
#pragma once

#include "pg/batch/rows/expression.h"

namespace hll::pg {

// Null for any other call.
Expression* json_containment_for(const Call& call);

}  // namespace hll::pg
