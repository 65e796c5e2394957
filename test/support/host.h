// The core's host for test programs.
#pragma once

#include "core/base/host.h"

// Blocks come straight from malloc, so that the sanitizers see their exact bounds.
struct hll::Arena {
  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  size_t bytes_in_use() const;
};

namespace hll::test {

// How often the core has offered to be cancelled.
inline size_t polls = 0;

}  // namespace hll::test
