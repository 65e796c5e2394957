// BigQuery's and ZetaSketch's HLL++, a protobuf message.
//
//   1 kind, 112       2 values added       3 version, 2       4 type of the values
//   112.2 entries     112.3 log2m          112.4 sparse log2m
//   112.5 a byte for each register, or 112.6 ascending entries as varint differences
//
// An entry is a hash's top bits, as many as the sparse log2m. If those below the index are all
// zero, it is a flag, the index and the value at the sparse log2m instead. That is too little for a
// token, so entries are imported as prefixes.
#pragma once

#include "core/interop/foreign.h"

namespace hll::bigquery {

constexpr foreign::Log2mRange kLog2m{10, 24};
constexpr unsigned kDefaultLog2m = 15;

uint64_t digest(Bytes value);

// BigQuery has a hash for each type of value, since it merges only sketches of the same type.
bool is_own_hash(Hash hash);

bool has_header(Bytes bytes);

// `result` must be absent.
Status decode(Bytes bytes, Sketch* result);

// Takes a stored sketch with this system's precision, and its hash unless it is empty.
Status encode(const View& view, Output* output);

}  // namespace hll::bigquery
