// A checked, read-only look at a sketch's bytes, stored or in memory. Everything that reads a
// sketch reads a View, so nothing beyond the codecs knows a format.
#pragma once

#include "core/bytes.h"
#include "core/host.h"
#include "core/params.h"

namespace hll {

// In memory, a sketch only ever moves down this list.
enum class Kind : uint8_t {
  kAbsent,  // No input yet: SQL's NULL.
  kEmpty,
  kList,
  kRegisters,
  kUndefined,  // Format 1's unknown set, which absorbs every other.
};

// The first five numbers are stored in the low nibble of both formats' first byte.
enum class Encoding : uint8_t {
  kUndefined = 0,
  kEmpty = 1,
  kList = 2,
  kSparse = 3,
  kDense = 4,
  kBatch,      // In memory: items in any order, perhaps repeated.
  kRegisters,  // In memory: a byte for each register.
};

struct View {
  Params params;
  Bytes body;
  size_t count;  // Items of a list or batch, or entries of a sparse encoding.
  Kind kind;
  Encoding encoding;
  uint8_t base;  // Format 2, dense.

  bool has_content() const { return kind > Kind::kEmpty; }
};

// Where an encoder writes: a block from `arena` that starts with `prefix` bytes for the caller.
struct Output {
  Arena* arena;
  size_t prefix = 0;
  uint8_t* block = nullptr;
  size_t size = 0;

  uint8_t* reserve(size_t bytes) {
    block = allocate<uint8_t>(arena, prefix + bytes);
    size = bytes;
    return block + prefix;
  }
  Bytes bytes() const { return {block + prefix, size}; }
};

}  // namespace hll
