// An unfinished aggregate as bytes, for parallel workers. It is portable and checked on arrival,
// but never stored.
//
//   bytes 0-6   kind, hash, log2m, regwidth, fixed cutoff, automatic cutoff, sparse. A list of
//               prefixes has a kind of its own, and its detail code in place of regwidth
//   bytes 7-9   the finest input's log2m and regwidth, and whether log2m is fixed
//   then        the items of a buffer, or a byte for each register
//
// An exact set is its stored bytes instead, whose first is no kind.
#pragma once

#include "core/base/output.h"
#include "core/sketch/sketch.h"

namespace hll::state_codec {

// These two are for a caller with a buffer of its own. They do not take an exact set.
size_t size_of(const Sketch& sketch);
void write(const Sketch& sketch, uint8_t* out);

void encode(Sketch& sketch, Output* output);

// Merges the state into `result`.
Status decode(Bytes state, Sketch* result);

}  // namespace hll::state_codec
