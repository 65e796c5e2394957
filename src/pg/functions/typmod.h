// The type modifier.
#pragma once

#include "pg/support/parameters.h"

namespace hll::pg {

// That of hll(exact). The functions below are for the others.
constexpr int32 kExactTypmod = 1 << 16;

// The parameters that a sketch with `params` must be converted to for this modifier. Fails if the
// modifier cannot hold such a sketch.
Status target_of_typmod(int32 typmod, const Params& params, Params* target);
bool is_compact_typmod(int32 typmod);
// The modifier with the same parameters that stores sketches compactly.
int32 compact_form_of(int32 typmod);

}  // namespace hll::pg
