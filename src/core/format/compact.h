// Format 2's compact encoding of registers. docs/format.md is its specification.
//
// A block of registers is built up from its highest value down. Each level says which of the
// registers that reach it go no higher. Where that is near even, it takes a bit for each; elsewhere
// it takes the Rice-coded gaps between the rarer kind. That comes within a few percent of the
// registers' entropy without any table, and a level decodes by a byte shuffle. Blocks keep the
// decoder's memory on the stack, at any log2m.
#pragma once

#include "core/base/host.h"
#include "core/sketch/view.h"

namespace hll::compact {

// A compact column keeps lists up to this long, and so counts small sets exactly.
constexpr size_t kLongestList = 32;

Status decode(uint8_t* registers, const View& view);

// Returns the size of the body, which is written only if that is at most `capacity`. `body` must be
// zero, with eight bytes to spare.
size_t encode(Bytes registers, uint8_t* body, size_t capacity, Arena* scratch);

}  // namespace hll::compact
