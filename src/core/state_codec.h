// An unfinished aggregate as bytes, for parallel workers. It is portable and checked on arrival,
// but never stored.
//
//   bytes 0-6   kind, hash, log2m, regwidth, fixed cutoff, automatic cutoff, sparse
//   then        the items of a batch, or a byte for each register
#pragma once

#include "core/sketch.h"

namespace hll::state_codec {

void encode(const Sketch& sketch, Output* output);
Status parse(Bytes state, View* view);

}  // namespace hll::state_codec
