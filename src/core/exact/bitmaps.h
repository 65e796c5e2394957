// Integers that share all but their low 16 bits form a *chunk*, as in Roaring bitmaps. A crowded
// chunk gets a bitmap, with bit i of byte j for the low bits 8j + i.
#pragma once

#include "core/base/bytes.h"
#include "core/base/host.h"

namespace hll {

constexpr unsigned kChunkBits = 16;
constexpr size_t kBitmapBytes = (size_t{1} << kChunkBits) / 8;

inline int64_t chunk_of(int64_t id) { return id >> kChunkBits; }
inline int64_t id_in(int64_t chunk, uint32_t low) {
  return static_cast<int64_t>(static_cast<uint64_t>(chunk) << kChunkBits | low);
}

inline void set_bit(uint8_t* bitmap, uint32_t low) { bitmap[low / 8] |= 1U << low % 8; }
inline bool has_bit(const uint8_t* bitmap, uint32_t low) {
  return (bitmap[low / 8] >> low % 8 & 1U) != 0;
}

size_t count_bits(const uint8_t* bitmap);
void unite_bits(uint8_t* bitmap, const uint8_t* other);

// In ascending order.
template <typename Visitor>
void for_each_bit(const uint8_t* bitmap, Visitor visit) {
  for (uint32_t byte = 0; byte < kBitmapBytes; byte += sizeof(uint64_t)) {
    for (auto word = load_le<uint64_t>(bitmap + byte); word != 0; word &= word - 1) {
      visit(8 * byte + __builtin_ctzll(word));
    }
  }
}

// The bitmaps of one set, by their chunks.
class Bitmaps {
 public:
  // Null if that chunk has none.
  uint8_t* find(int64_t chunk) const { return slot_for(chunk)->bitmap; }
  // `*all` may be null, and may move. A new bitmap is empty.
  static uint8_t* add(Bitmaps** all, int64_t chunk, Arena* arena);
  void release();

  size_t count() const { return count_; }
  // Calls visit(chunk, bitmap), in any order.
  template <typename Visitor>
  void for_each(Visitor visit) const {
    for (size_t i = 0; i < size_t{1} << bits_; ++i) {
      if (slots()[i].bitmap == nullptr) continue;
      host::poll();
      visit(slots()[i].chunk, slots()[i].bitmap);
    }
  }

 private:
  struct Slot {
    int64_t chunk;
    uint8_t* bitmap;
  };

  // The slots follow this header in its block.
  Slot* slots() const { return reinterpret_cast<Slot*>(const_cast<Bitmaps*>(this) + 1); }
  Slot* slot_for(int64_t chunk) const {
    size_t place = static_cast<uint64_t>(chunk) * kGoldenRatio >> (64 - bits_);
    while (slots()[place].chunk != chunk && slots()[place].bitmap != nullptr) {
      place = (place + 1) & ((size_t{1} << bits_) - 1);
    }
    return slots() + place;
  }

  uint32_t count_;
  uint32_t bits_;
};

}  // namespace hll
