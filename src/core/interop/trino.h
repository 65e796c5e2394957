// The HyperLogLog of Trino, Presto and Athena. Numbers are little-endian, and byte 1 is log2m.
//
//   byte 0 is 2   a 16-bit count, then ascending entries: the hash's top 26 bits << 6 | the leading
//                 zeros of its rest, one for each index
//   byte 0 is 3   a baseline; a nibble above it for each register, the high one first; a 16-bit
//                 count of overflows; their 16-bit indexes; what each adds to its nibble of 15
//   byte 0 is 1   the same with one overflow and no count, as written until 2015
#pragma once

#include "core/interop/foreign.h"

namespace hll::trino {

constexpr foreign::Log2mRange kLog2m{4, 16};
constexpr unsigned kDefaultLog2m = 12;

uint64_t digest(Bytes value);

bool has_header(Bytes bytes);

// `result` must be absent.
Status decode(Bytes bytes, Sketch* result);

// Takes a stored sketch with this system's hash and precision.
Status encode(const View& view, Output* output);

}  // namespace hll::trino
