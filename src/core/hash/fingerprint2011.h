// Google's Fingerprint2011, which BigQuery's sketches use. Stored sketches depend on every bit.
#pragma once

#include "core/hash/murmur.h"

namespace hll {

class Fingerprint2011 {
 public:
  static uint64_t of_bytes(Bytes input) {
    const Fingerprint2011 text(input);
    const size_t n = input.size;
    uint64_t body = 0;
    if (n <= 32) {
      body = murmur64a(input, kA ^ kB ^ kC);
    } else {
      body = n <= 64 ? text.of_medium() : text.of_long();
    }
    const uint64_t hash =
        combine(body + (n > 8 ? text.word(n - 8) : kA), n >= 8 ? text.word(0) : kA);
    return hash < 2 ? hash - 2 : hash;
  }

 private:
  static constexpr uint64_t kA = 0xa5b85c5e198ed849;
  static constexpr uint64_t kB = 0x8d58ac26afe12e47;
  static constexpr uint64_t kC = 0xc47b6e9e3a970ed3;

  struct Two {
    uint64_t first;
    uint64_t second;
  };

  explicit Fingerprint2011(Bytes input) : input_(input) {}

  uint64_t word(size_t offset) const { return load_le<uint64_t>(input_.data + offset); }
  static uint64_t right(uint64_t x, unsigned bits) { return x >> bits | x << (64 - bits); }
  static uint64_t combine(uint64_t a, uint64_t b) {
    using murmur2::kMultiplier, murmur2::stir;
    return stir((a ^ stir((a ^ b) * kMultiplier)) * kMultiplier) * kMultiplier;
  }

  Two mix_16(uint64_t a, size_t offset, uint64_t z) const {
    const uint64_t b = a + word(offset);
    const uint64_t c = b + word(offset + 8);
    return {c + z, right(a + z, 52) + right(a, 37) + right(b, 7) + right(c, 31)};
  }

  Two mix_32(size_t offset, uint64_t a, uint64_t b) const {
    const uint64_t c = a + word(offset);
    const uint64_t e = c + word(offset + 8) + word(offset + 16);
    const uint64_t last = word(offset + 24);
    return {e + last, right(b + c + last, 51) + right(e, 23) + c};
  }

  uint64_t of_medium() const {
    const size_t n = input_.size;
    const Two head = mix_16(word(0) + (n + word(n - 16)) * kA, 8, word(24));
    const Two tail = mix_16(word(16) + word(n - 32), n - 24, word(n - 8));
    const uint64_t both = (head.first + tail.second) * kC + (tail.first + head.second) * kA;
    return murmur2::stir(murmur2::stir(both) * kA + head.second) * kC;
  }

  uint64_t of_long() const {
    const size_t n = input_.size;
    uint64_t y = word(n - 16) ^ kB;
    Two low = mix_32(n - 64, n, y);
    Two high = mix_32(n - 32, n * kB, kA);
    uint64_t z = (word(n - 56) ^ kA) + murmur2::stir(low.second) * kB;
    uint64_t x = right(z + word(0), 39) * kB;
    y = right(y, 33) * kB;
    for (size_t i = 0; i + 64 < n; i += 64) {
      const uint64_t next_z = right(x + y + low.first + word(i + 16), 37) * kB ^ high.second;
      y = right(y + low.second + word(i + 48), 42) * kB ^ low.first;
      x = right(z ^ high.first, 33);
      z = next_z;
      low = mix_32(i, low.second * kB, z + high.first);
      high = mix_32(i + 32, x + high.second, y);
    }
    return combine(combine(low.first, high.first) + murmur2::stir(y) * kB + z,
                   combine(low.second, high.second) + x);
  }

  Bytes input_;
};

}  // namespace hll
