// Finding the extension's own objects, in whichever schema it is.
#pragma once

#include <initializer_list>

#include "pg/support/pg.h"

namespace hll::pg {

// The extension's function with exactly these arguments, or InvalidOid. No search path, right or
// look-alike of another role's changes the answer.
Oid own_function(const char* name, std::initializer_list<Oid> argument_types);

}  // namespace hll::pg
