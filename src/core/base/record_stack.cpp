#include "core/base/record_stack.h"

#include <algorithm>

namespace hll {
namespace {

// Each record ends in its size, and then its row's number above its tag.
constexpr size_t kTrailerBytes = sizeof(uint32_t) + sizeof(uint64_t);
constexpr size_t kLeastChunkBytes = 1024;

}  // namespace

struct RecordStack::Chunk {
  Chunk* below;
  size_t bytes;
  size_t used;  // This header included.

  uint8_t* end() { return reinterpret_cast<uint8_t*>(this) + used; }
};

uint8_t* RecordStack::push(uint64_t row, Tag tag, size_t size) {
  const size_t needed = size + kTrailerBytes;
  if (top_ == nullptr || top_->used + needed > top_->bytes) {
    const size_t bytes = std::max(sizeof(Chunk) + needed, kLeastChunkBytes);
    auto* chunk = static_cast<Chunk*>(host::allocate(arena_, bytes));
    *chunk = {top_, bytes, sizeof(Chunk)};
    top_ = chunk;
    memory_ += bytes;
  }
  uint8_t* record = top_->end();
  top_->used += needed;
  store_native(record + size, static_cast<uint32_t>(size));
  store_native(record + size + sizeof(uint32_t), row << 8U | static_cast<uint8_t>(tag));
  return record;
}

void RecordStack::push(const Record& record) {
  std::copy_n(record.bytes.data, record.bytes.size,
              push(record.row, record.tag, record.bytes.size));
}

RecordStack::Record RecordStack::top() const {
  const uint8_t* trailer = top_->end() - kTrailerBytes;
  const size_t size = load_native<uint32_t>(trailer);
  const auto label = load_native<uint64_t>(trailer + sizeof(uint32_t));
  return {{trailer - size, size}, label >> 8U, static_cast<Tag>(label & 0xffU)};
}

void RecordStack::pop() {
  top_->used -= top().bytes.size + kTrailerBytes;
  if (top_->used == sizeof(Chunk)) release_top_chunk();
}

void RecordStack::clear() {
  while (!empty()) release_top_chunk();
}

void RecordStack::release_top_chunk() {
  Chunk* chunk = top_;
  top_ = chunk->below;
  memory_ -= chunk->bytes;
  host::release(chunk);
}

}  // namespace hll
