// Format 1: postgresql-hll's, from the Aggregate Knowledge storage specification 1.0.0.
//
//   byte 0   0x10 | encoding
//   byte 1   (regwidth - 1) << 5 | log2m
//   byte 2   sparseon << 6 | cutoff code; the top bit is padding
//   list     64-bit big-endian hashes, ascending as signed numbers
//   sparse   index << regwidth | value for each non-zero register, in log2m + regwidth bits
//   dense    every register, in regwidth bits
//
// Bits fill each byte from the top. Other programs write this format too, so the reader takes
// what they may produce: sparse entries in any order, repeated or zero, and overlong lists.
#pragma once

#include "core/format/encoding.h"

namespace hll::format1 {

constexpr size_t kHeaderBytes = 3;

// For max_sparse: write sparse or dense, whichever is smaller.
constexpr int kSmallerEncoding = -1;

Status parse(Bytes stored, StoredView* view);

// `sketch` is a settled and sorted in-memory sketch. It is written sparse up to `max_sparse`
// non-zero registers, if its parameters allow that encoding.
void encode(const View& sketch, Output* output, int max_sparse);

}  // namespace hll::format1
