// The type modifier.
#pragma once

#include "pg/support/parameters.h"

namespace hll::pg {

// The modifier of hll(exact).
constexpr int32 kExactTypmod = 1 << 16;

// The parameters that a sketch with `params` must be converted to for this modifier. Fails if the
// modifier cannot hold such a sketch.
Status target_of_typmod(int32 typmod, const Params& params, Params* target);
// The modifier of hll(log2m), at the default settings.
int32 typmod_of(unsigned log2m);
bool is_compact_typmod(int32 typmod);
// The modifier with the same parameters that stores sketches compactly.
int32 compact_form_of(int32 typmod);

}  // namespace hll::pg
