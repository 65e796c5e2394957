// Exact sets beside the standard library's, for tests and fuzzers.
#pragma once

#include <set>
#include <string>

#include "support/sketches.h"

namespace hll::test {

struct Members {
  std::set<int64_t> integers;
  std::set<std::string> uuids;
  std::set<std::string> texts;

  size_t size() const { return integers.size() + uuids.size() + texts.size(); }
  bool operator==(const Members& other) const {
    return integers == other.integers && uuids == other.uuids && texts == other.texts;
  }
};

Stored set_of(const Members& members);
Members members_of(const Stored& stored);

}  // namespace hll::test
