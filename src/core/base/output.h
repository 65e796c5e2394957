#pragma once

#include "core/base/bytes.h"
#include "core/base/host.h"

namespace hll {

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
