// Format 2's compact encoding of registers. docs/format.md is its specification.
//
// A block's values form a tree that halves their registers as evenly as it can, as in a
// Shannon-Fano code. Each branch says which side each of its registers takes: by a bit for each
// where the sides are near even, and elsewhere by the Rice-coded gaps between the rarer kind. That
// comes within a few percent of the entropy at any fill, where a Huffman code needs a bit even for
// an empty register. And since most branches are even, most of decoding is a byte shuffle: peeling
// off one value at a time is as small, but takes twice as long. Blocks keep the decoder's memory on
// the stack, at any log2m.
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
