// Redis's HyperLogLog strings.
//
//   bytes 0-3    "HYLL"
//   byte 4       0 dense, 1 sparse
//   bytes 5-7    reserved
//   bytes 8-15   cached count; the top bit of byte 15 marks it stale
//   dense        16,384 registers of six bits, filling each byte from the bottom
//   sparse       runs that cover all registers in order:
//                  00nnnnnn            n + 1 zeros
//                  01nnnnnn nnnnnnnn   n + 1 zeros
//                  1vvvvvnn            n + 1 registers of value v + 1
//
// Redis believes a cache that is not marked stale, so it is ignored on import and marked on export.
#pragma once

#include "core/interop/foreign.h"

namespace hll::redis {

constexpr Params kParams = Params::format2(Hash::kRedis, 14);
constexpr foreign::Log2mRange kLog2m{kParams.log2m, kParams.log2m};

// The hash that PFADD gives an element.
uint64_t hash_element(Bytes element);

bool has_header(Bytes value);

// `result` must be absent.
Status decode(Bytes value, Sketch* result);

// Takes a stored sketch with kParams, or any empty one.
Status encode(const View& view, Output* output);

}  // namespace hll::redis
