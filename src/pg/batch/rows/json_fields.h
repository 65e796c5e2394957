// Taking a field out of a column of jsonb, by constant names: ->, ->>, #> and #>>.
#pragma once

#include "pg/batch/rows/expression.h"

namespace hll::pg {

// Null for any other call.
Expression* json_field_for(const Call& call);

}  // namespace hll::pg
