// Austin Appleby's Murmur hashes, as other systems use them. Stored sketches depend on
// every bit. Words are read little-endian on every machine.
#pragma once

#include "core/base/bytes.h"

namespace hll {

// MurmurHash64A's mixing, which Fingerprint2011 borrows.
namespace murmur2 {
constexpr uint64_t kMultiplier = 0xc6a4a7935bd1e995;
inline uint64_t stir(uint64_t x) { return x ^ x >> 47U; }
}  // namespace murmur2

inline uint64_t murmur64a(Bytes input, uint64_t seed) {
  using murmur2::kMultiplier, murmur2::stir;
  uint64_t hash = seed ^ input.size * kMultiplier;
  for (; input.size >= 8; input = input.from(8)) {
    hash = (hash ^ stir(load_le<uint64_t>(input.data) * kMultiplier) * kMultiplier) * kMultiplier;
  }
  if (input.size > 0) hash = (hash ^ load_le_partial(input.data, input.size)) * kMultiplier;
  return stir(stir(hash) * kMultiplier);
}

// MurmurHash3_x64_128. Most users take only its first half.
class Murmur3 {
 public:
  struct Halves {
    uint64_t first;
    uint64_t second;
  };

  static uint64_t of_bytes(Bytes input, uint32_t seed) { return halves_of(input, seed).first; }

  static Halves halves_of(Bytes input, uint32_t seed) {
    Murmur3 state(seed);
    const size_t size = input.size;
    for (; input.size >= 16; input = input.from(16)) {
      state.add_block(load_le<uint64_t>(input.data), load_le<uint64_t>(input.data + 8));
    }
    if (input.size < 8) return state.finish(load_le_partial(input.data, input.size), 0, size);
    return state.finish(load_le<uint64_t>(input.data),
                        load_le_partial(input.data + 8, input.size - 8), size);
  }

  // The same as of_bytes() on the low `size` bytes of `word`. Its other bytes must be zero.
  static uint64_t of_word(uint64_t word, size_t size, uint32_t seed) {
    return Murmur3(seed).finish(word, 0, size).first;
  }

  // With this seed the halves of the state cancel, every hash is even, and half the registers of a
  // sketch stay empty.
  static bool degenerates(size_t size, uint32_t seed) { return size == seed && seed - 1 < 8; }

 private:
  static constexpr uint64_t kC1 = 0x87c37b91114253d5;
  static constexpr uint64_t kC2 = 0x4cf5ad432745937f;

  explicit Murmur3(uint32_t seed) : first_(seed), second_(seed) {}

  static uint64_t rotate(uint64_t x, unsigned bits) { return x << bits | x >> (64 - bits); }
  static uint64_t mix_first(uint64_t word) { return rotate(word * kC1, 31) * kC2; }
  static uint64_t mix_second(uint64_t word) { return rotate(word * kC2, 33) * kC1; }
  static uint64_t scramble(uint64_t x) {
    x = (x ^ x >> 33U) * 0xff51afd7ed558ccd;
    x = (x ^ x >> 33U) * 0xc4ceb9fe1a85ec53;
    return x ^ x >> 33U;
  }

  void add_block(uint64_t low, uint64_t high) {
    first_ = (rotate(first_ ^ mix_first(low), 27) + second_) * 5 + 0x52dce729;
    second_ = (rotate(second_ ^ mix_second(high), 31) + first_) * 5 + 0x38495ab5;
  }

  Halves finish(uint64_t low, uint64_t high, size_t size) const {
    const uint64_t second = second_ ^ mix_second(high) ^ size;
    const uint64_t first = (first_ ^ mix_first(low) ^ size) + second;
    const uint64_t scrambled = scramble(second + first);
    const uint64_t sum = scramble(first) + scrambled;
    return {sum, sum + scrambled};
  }

  uint64_t first_;
  uint64_t second_;
};

}  // namespace hll
