#include "support/host.h"

#include <cstdlib>
#include <unordered_map>

namespace hll {
namespace {

struct Block {
  const Arena* owner;
  size_t bytes;
};

std::unordered_map<void*, Block>& blocks() {
  static std::unordered_map<void*, Block> all;
  return all;
}

}  // namespace

Arena::~Arena() {
  for (auto block = blocks().begin(); block != blocks().end();) {
    if (block->second.owner == this) {
      std::free(block->first);
      block = blocks().erase(block);
    } else {
      ++block;
    }
  }
}

size_t Arena::bytes_in_use() const {
  size_t total = 0;
  for (const auto& [address, block] : blocks()) total += block.owner == this ? block.bytes : 0;
  return total;
}

void* host::allocate(Arena* arena, size_t bytes) {
  void* block = std::malloc(bytes);
  if (block == nullptr) std::abort();
  blocks()[block] = {arena, bytes};
  return block;
}

void host::release(void* block) {
  if (blocks().erase(block) != 1) std::abort();
  std::free(block);
}

void host::poll() { ++test::polls; }

}  // namespace hll
