// Spans of bytes, small operations on words, and unaligned loads and stores in a fixed byte order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace hll {

struct Bytes {
  const uint8_t* data;
  size_t size;

  Bytes from(size_t offset) const { return {data + offset, size - offset}; }
  bool operator==(Bytes other) const {
    return size == other.size && std::memcmp(data, other.data, size) == 0;
  }
};

inline void prefetch(const uint8_t* address) {
  __builtin_prefetch(address);
  // Without a side effect, GCC removes a loop that only prefetches.
  __asm__ volatile("");
}

// Asks for all cache lines at once, instead of missing them one after another.
inline void prefetch(Bytes bytes) {
  for (size_t offset = 0; offset < bytes.size; offset += 64) prefetch(bytes.data + offset);
}

inline uint32_t low_bits(uint64_t word, unsigned count) {
  return static_cast<uint32_t>(word) & ((1U << count) - 1);
}

// Multiplying by this spreads neighbouring numbers evenly over the top bits of a word.
constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

constexpr bool kLittleEndianHost = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;

inline uint32_t byte_swap(uint32_t word) { return __builtin_bswap32(word); }
inline uint64_t byte_swap(uint64_t word) { return __builtin_bswap64(word); }

template <typename Word>
Word load_native(const uint8_t* from) {
  Word word;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): Word can be a pointer.
  std::memcpy(&word, from, sizeof word);
  return word;
}

template <typename Word>
void store_native(uint8_t* to, Word word) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): Word can be a pointer.
  std::memcpy(to, &word, sizeof word);
}

template <typename Word>
Word load_le(const uint8_t* from) {
  const Word word = load_native<Word>(from);
  return kLittleEndianHost ? word : byte_swap(word);
}

template <typename Word>
Word load_be(const uint8_t* from) {
  return byte_swap(load_le<Word>(from));
}

template <typename Word>
void store_le(uint8_t* to, Word word) {
  store_native(to, kLittleEndianHost ? word : byte_swap(word));
}

template <typename Word>
void store_be(uint8_t* to, Word word) {
  store_le(to, byte_swap(word));
}

// Up to eight bytes as a little-endian number. Overlapping loads save a loop.
inline uint64_t load_le_partial(const uint8_t* from, size_t size) {
  if (size >= 4) {
    return load_le<uint32_t>(from) | uint64_t{load_le<uint32_t>(from + size - 4)} << 8 * (size - 4);
  }
  const auto byte = [=](size_t i) { return uint64_t{from[i]} << 8 * i; };
  return size == 0 ? 0 : byte(0) | byte(size / 2) | byte(size - 1);
}

}  // namespace hll
