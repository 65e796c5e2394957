#include "core/exact/bitmaps.h"

namespace hll {

// Sums within bytes, which the compiler turns into vector code for any processor.
size_t count_bits(const uint8_t* bitmap) {
  constexpr size_t kWordsInRun = 16;  // A byte's sum then stays under 256.
  size_t count = 0;
  for (size_t first = 0; first < kBitmapBytes; first += kWordsInRun * sizeof(uint64_t)) {
    uint64_t sums = 0;
    for (size_t i = 0; i < kWordsInRun; ++i) {
      auto word = load_native<uint64_t>(bitmap + first + i * sizeof(uint64_t));
      word -= word >> 1U & 0x5555555555555555;
      word = (word & 0x3333333333333333) + (word >> 2U & 0x3333333333333333);
      sums += (word + (word >> 4U)) & 0x0f0f0f0f0f0f0f0f;
    }
    sums = (sums & 0x00ff00ff00ff00ff) + (sums >> 8U & 0x00ff00ff00ff00ff);
    count += sums * 0x0001000100010001 >> 48U;
  }
  return count;
}

void unite_bits(uint8_t* __restrict bitmap, const uint8_t* __restrict other) {
  for (size_t i = 0; i < kBitmapBytes; ++i) bitmap[i] |= other[i];
}

uint8_t* Bitmaps::add(Bitmaps** all, int64_t chunk, Arena* arena) {
  constexpr uint32_t kFirstBits = 3;
  Bitmaps* old = *all;
  if (old == nullptr || 2 * (old->count_ + 1) > 1U << old->bits_) {
    const uint32_t bits = old == nullptr ? kFirstBits : old->bits_ + 1;
    const size_t bytes = sizeof(Bitmaps) + (sizeof(Slot) << bits);
    auto* larger = static_cast<Bitmaps*>(std::memset(host::allocate(arena, bytes), 0, bytes));
    larger->bits_ = bits;
    if (old != nullptr) {
      larger->count_ = old->count_;
      old->for_each([=](int64_t each, uint8_t* bitmap) {
        *larger->slot_for(each) = {each, bitmap};
      });
      host::release(old);
    }
    *all = larger;
  }
  auto* bitmap = allocate<uint8_t>(arena, kBitmapBytes);
  std::memset(bitmap, 0, kBitmapBytes);
  ++(*all)->count_;
  *(*all)->slot_for(chunk) = {chunk, bitmap};
  return bitmap;
}

void Bitmaps::release() {
  for_each([](int64_t /*chunk*/, uint8_t* bitmap) { host::release(bitmap); });
  host::release(this);
}

}  // namespace hll
