// What the two stored formats share.
#pragma once

#include "core/base/output.h"
#include "core/sketch/sketch.h"

namespace hll {

// The low nibble of the first byte.
enum class Encoding : uint8_t {
  kUndefined = 0,
  kEmpty = 1,
  kList = 2,
  kSparse = 3,
  kDense = 4,
  kCompact = 5,
  kSet = 6
};

struct StoredView : View {
  Encoding encoding;
};

// Of a sketch without registers, whose bytes are the same in memory and on disk.
inline Encoding plain_encoding(Kind kind) {
  if (kind == Kind::kUndefined) return Encoding::kUndefined;
  return kind == Kind::kList ? Encoding::kList : Encoding::kEmpty;
}

}  // namespace hll
