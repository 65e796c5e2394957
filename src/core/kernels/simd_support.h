// What the SIMD kernel sets have in common: shuffle tables and loop skeletons.
#pragma once

#include <array>

#include "core/kernels/kernels.h"

namespace hll::simd {

// Controls for packed registers of one width, which repeat every eight registers.
struct PackingTables {
  // For 16-byte vectors. `windows` gathers the two bytes around each of eight registers into a
  // 16-bit lane; the second table serves the next eight. Multiplying by `lifts` then moves the
  // register to the top of its lane.
  uint8_t windows[2][16];
  uint16_t lifts[8];
  // For 64-byte vectors. `spread` gathers each group of eight into a 64-bit lane as a number.
  uint8_t spread[64];
  uint8_t shifts[64];
  // The reverse of `spread`. Its first 16 entries serve 16-byte vectors too.
  uint8_t gather[64];
};

constexpr PackingTables make_packing_tables(unsigned width) {
  PackingTables tables{};
  for (size_t i = 0; i < 16; ++i) {
    const size_t byte = i * width / 8;
    tables.windows[i / 8][i % 8 * 2] = (byte + 1) % 16;
    tables.windows[i / 8][i % 8 * 2 + 1] = byte;
    tables.lifts[i % 8] = 1U << (i * width % 8);
  }
  for (unsigned group = 0; group < 8; ++group) {
    for (unsigned i = 0; i < 8; ++i) tables.shifts[group * 8 + i] = (7 - i) * width;
    for (unsigned byte = 0; byte < width; ++byte) {
      tables.spread[group * 8 + width - 1 - byte] = group * width + byte;
      tables.gather[group * width + byte] = group * 8 + width - 1 - byte;
    }
  }
  return tables;
}

// Indexed by width.
inline constexpr auto kPackingTables = [] {
  std::array<PackingTables, kMaxRegwidth + 1> tables{};
  for (unsigned width = 1; width <= kMaxRegwidth; ++width) {
    tables[width] = make_packing_tables(width);
  }
  return tables;
}();

// For each byte of marks, a shuffle of two runs of eight bytes: the marked places take the second.
inline constexpr auto kInterleavings = [] {
  std::array<std::array<uint8_t, 8>, 256> shuffles{};
  for (unsigned marks = 0; marks < 256; ++marks) {
    uint8_t next[] = {0, 8};
    for (unsigned i = 0; i < 8; ++i) shuffles[marks][i] = next[marks >> i & 1U]++;
  }
  return shuffles;
}();

// Their inverses.
inline constexpr auto kPartitions = [] {
  std::array<std::array<uint8_t, 16>, 256> shuffles{};
  for (unsigned marks = 0; marks < 256; ++marks) {
    for (unsigned i = 0; i < 8; ++i) shuffles[marks][kInterleavings[marks][i]] = i;
  }
  return shuffles;
}();

#if defined(__x86_64__)
// The AVX-512 set uses these too.
__attribute__((target("avx2,popcnt"))) void partition_avx2(const uint8_t* values, size_t groups,
                                                           uint8_t bound, uint8_t* marks,
                                                           uint8_t* lower, uint8_t* higher);
__attribute__((target("avx2,popcnt"))) size_t interleave_avx2(uint8_t* out, const uint8_t* marks,
                                                              size_t groups, const uint8_t* lower,
                                                              const uint8_t* higher);
#endif

// Walks the exceptions so that kReadAhead bytes can always be loaded: near their end, which may be
// the end of a page, it moves to a padded copy.
class ExceptionCursor {
 public:
  static constexpr ptrdiff_t kReadAhead = 32;

  explicit ExceptionCursor(Bytes exceptions)
      : next_(exceptions.data), end_(exceptions.data + exceptions.size) {}

  // Null once more exceptions have been taken than there are.
  const uint8_t* peek() {
    const ptrdiff_t left = end_ - next_;
    if (left >= kReadAhead) return next_;
    if (left < 0) return nullptr;
    if (!in_tail_) {
      std::copy_n(next_, left, tail_);
      next_ = tail_;
      end_ = tail_ + left;
      in_tail_ = true;
    }
    return next_;
  }
  void take(unsigned count) { next_ += count; }
  bool exhausted() const { return next_ == end_; }

 private:
  const uint8_t* next_;
  const uint8_t* end_;
  bool in_tail_ = false;
  uint8_t tail_[2 * kReadAhead] = {};
};

// Appends the registers that `escapes` marks.
inline uint8_t* copy_marked(uint8_t* out, const uint8_t* registers, uint64_t escapes) {
  for (; escapes != 0; escapes &= escapes - 1) *out++ = registers[__builtin_ctzll(escapes)];
  return out;
}

struct ValueRange {
  unsigned lowest;
  unsigned highest;
};

// Registers span few values, so comparing a cached chunk with each value in turn beats indexing
// counters. A chunk is short enough for 8-bit counters in every lane.
constexpr size_t kChunk = 2048;
constexpr unsigned kValuesPerPass = 4;

// A pass's totals fit side by side in 64 bits, so that one reduction across lanes serves them all.
inline void add_totals(uint32_t* counts, uint64_t totals) {
  for (unsigned k = 0; k < kValuesPerPass; ++k) counts[k] += low_bits(totals >> 16 * k, 16);
}

template <ValueRange (*range_of)(const uint8_t* chunk, size_t count),
          void (*count_from)(uint32_t* counts, const uint8_t* chunk, size_t count, unsigned first)>
void count_values(uint32_t* counts, const uint8_t* registers, size_t count) {
  const size_t size = std::min(count, kChunk);
  for (const uint8_t* chunk = registers; chunk < registers + count; chunk += size) {
    const ValueRange range = range_of(chunk, size);
    if (range.highest + kValuesPerPass > kLevels) {
      kScalarKernels.count_values(counts, chunk, size);
      continue;
    }
    for (unsigned value = range.lowest; value <= range.highest; value += kValuesPerPass) {
      count_from(counts + value, chunk, size, value);
    }
  }
}

}  // namespace hll::simd
