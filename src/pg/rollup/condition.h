#pragma once

#include "pg/rollup/definition.h"

namespace hll::pg {

// Parses one boolean expression of the view's keys, by the caller's search path.
Node* condition_on_keys(const char* text, Oid view, const Definition& definition);

}  // namespace hll::pg
