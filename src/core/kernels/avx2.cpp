#include "core/kernels/simd_support.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define HLL_AVX2 __attribute__((target("avx2,popcnt")))

namespace hll {
namespace {

constexpr size_t kLanes = 32;

HLL_AVX2 __m256i load(const uint8_t* from) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
}
HLL_AVX2 __m128i load_half(const void* from) {
  return _mm_loadu_si128(static_cast<const __m128i*>(from));
}
HLL_AVX2 __m128i load_eight(const void* from) {
  return _mm_loadl_epi64(static_cast<const __m128i*>(from));
}

HLL_AVX2 void store_eight(void* to, __m128i bytes) {
  _mm_storel_epi64(static_cast<__m128i*>(to), bytes);
}

HLL_AVX2 __m256i load_halves(const void* low, const void* high) {
  return _mm256_set_m128i(load_half(high), load_half(low));
}
HLL_AVX2 __m256i splat(unsigned byte) { return _mm256_set1_epi8(static_cast<char>(byte)); }
HLL_AVX2 __m128i bit_count(unsigned bits) { return _mm_cvtsi32_si128(static_cast<int>(bits)); }

HLL_AVX2 void raise_lanes(uint8_t* registers, __m256i values) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(registers),
                      _mm256_max_epu8(load(registers), values));
}

HLL_AVX2 void merge_bytes(uint8_t* registers, const uint8_t* source, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) raise_lanes(registers + i, load(source + i));
}

// Each half of a vector touches 16 packed bytes but uses 2 * width, so the last few go one by one.
HLL_AVX2 void merge_packed(uint8_t* registers, const uint8_t* packed, size_t count,
                           unsigned width) {
  const simd::PackingTables& tables = simd::kPackingTables[width];
  const __m256i first_windows = load_halves(tables.windows[0], tables.windows[0]);
  const __m256i second_windows = load_halves(tables.windows[1], tables.windows[1]);
  const __m256i lifts = load_halves(tables.lifts, tables.lifts);
  const __m128i drop = bit_count(16 - width);
  const size_t half = size_t{2} * width;
  size_t i = 0;
  for (; (count - i) * width / 8 >= half + 16; i += kLanes, packed += 2 * half) {
    const __m256i bytes = load_halves(packed, packed + half);
    const __m256i first = _mm256_mullo_epi16(_mm256_shuffle_epi8(bytes, first_windows), lifts);
    const __m256i second = _mm256_mullo_epi16(_mm256_shuffle_epi8(bytes, second_windows), lifts);
    raise_lanes(registers + i,
                _mm256_packus_epi16(_mm256_srl_epi16(first, drop), _mm256_srl_epi16(second, drop)));
  }
  kScalarKernels.merge_packed(registers + i, packed, count - i, width);
}

// Joins neighbours three times over, until each 64-bit lane holds eight registers as one number.
HLL_AVX2 void pack(uint8_t* packed, const uint8_t* registers, size_t count, unsigned width) {
  const uint8_t* gather = simd::kPackingTables[width].gather;
  const __m256i order = load_halves(gather, gather);
  const size_t half = size_t{2} * width;
  size_t i = 0;
  for (; (count - i) * width / 8 >= half + 16; i += kLanes, packed += 2 * half) {
    __m256i x = load(registers + i);
    x = _mm256_srl_epi16(_mm256_slli_epi16(x, 8), bit_count(8 - width)) | _mm256_srli_epi16(x, 8);
    x = _mm256_srl_epi32(_mm256_slli_epi32(x, 16), bit_count(16 - 2 * width)) |
        _mm256_srli_epi32(x, 16);
    x = _mm256_srl_epi64(_mm256_slli_epi64(x, 32), bit_count(32 - 4 * width)) |
        _mm256_srli_epi64(x, 32);
    x = _mm256_shuffle_epi8(x, order);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(packed), _mm256_castsi256_si128(x));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(packed + half), _mm256_extracti128_si256(x, 1));
  }
  kScalarKernels.pack(packed, registers + i, count - i, width);
}

// -1 in each byte whose bit is set.
HLL_AVX2 __m256i bits_to_bytes(const uint8_t* bits) {
  constexpr int64_t kOnes = 0x0101010101010101;
  const __m256i owner = _mm256_setr_epi64x(0, kOnes, 2 * kOnes, 3 * kOnes);
  const __m256i own_bit = _mm256_set1_epi64x(static_cast<int64_t>(0x8040201008040201));
  const __m256i spread = _mm256_shuffle_epi8(_mm256_set1_epi32(load_native<int32_t>(bits)), owner);
  return _mm256_cmpeq_epi8(spread & own_bit, own_bit);
}

HLL_AVX2 bool merge_planes(uint8_t* registers, const uint8_t* planes, size_t count, unsigned base,
                           Bytes exceptions) {
  const size_t stride = count / 8;
  simd::ExceptionCursor cursor(exceptions);
  for (size_t i = 0; i < count; i += kLanes, planes += kLanes / 8) {
    __m256i minus_offset = bits_to_bytes(planes + 2 * stride);
    minus_offset = _mm256_add_epi8(_mm256_add_epi8(minus_offset, minus_offset),
                                   bits_to_bytes(planes + stride));
    minus_offset =
        _mm256_add_epi8(_mm256_add_epi8(minus_offset, minus_offset), bits_to_bytes(planes));
    const __m256i escaped = _mm256_cmpeq_epi8(minus_offset, splat(-kEscape));

    // A running sum over each half tells every escape which exception is its own.
    __m256i minus_rank = _mm256_add_epi8(escaped, _mm256_slli_si256(escaped, 1));
    minus_rank = _mm256_add_epi8(minus_rank, _mm256_slli_si256(minus_rank, 2));
    minus_rank = _mm256_add_epi8(minus_rank, _mm256_slli_si256(minus_rank, 4));
    minus_rank = _mm256_add_epi8(minus_rank, _mm256_slli_si256(minus_rank, 8));

    const uint8_t* next = cursor.peek();
    if (next == nullptr) return false;
    const auto escapes = static_cast<uint32_t>(_mm256_movemask_epi8(escaped));
    const __m256i candidates = load_halves(next, next + __builtin_popcount(escapes & 0xffffU));
    cursor.take(__builtin_popcount(escapes));
    raise_lanes(registers + i,
                _mm256_blendv_epi8(_mm256_sub_epi8(splat(base), minus_offset),
                                   _mm256_shuffle_epi8(candidates, ~minus_rank), escaped));
  }
  return cursor.exhausted();
}

HLL_AVX2 void split_planes(uint8_t* out, const uint8_t* registers, size_t count, unsigned base) {
  const size_t stride = count / 8;
  uint8_t* exception = out + kPlanes * stride;
  for (size_t i = 0; i < count; i += 2 * kLanes) {
    const __m256i low =
        _mm256_min_epu8(_mm256_sub_epi8(load(registers + i), splat(base)), splat(kEscape));
    const __m256i high =
        _mm256_min_epu8(_mm256_sub_epi8(load(registers + i + kLanes), splat(base)), splat(kEscape));
    uint64_t escapes = UINT64_MAX;
    for (unsigned plane = 0; plane < kPlanes; ++plane) {
      const uint32_t low_word = _mm256_movemask_epi8(_mm256_sll_epi16(low, bit_count(7 - plane)));
      const uint32_t high_word = _mm256_movemask_epi8(_mm256_sll_epi16(high, bit_count(7 - plane)));
      const uint64_t bits = uint64_t{high_word} << 32U | low_word;
      store_le(out + plane * stride + i / 8, bits);
      escapes &= bits;
    }
    exception = simd::copy_marked(exception, registers + i, escapes);
  }
}

HLL_AVX2 unsigned lowest_byte(__m256i x) {
  __m128i half = _mm_min_epu8(_mm256_castsi256_si128(x), _mm256_extracti128_si256(x, 1));
  half = _mm_min_epu8(half, _mm_srli_epi16(half, 8));
  return _mm_extract_epi16(_mm_minpos_epu16(half), 0);
}

HLL_AVX2 simd::ValueRange range_of(const uint8_t* chunk, size_t count) {
  __m256i lowest = load(chunk);
  __m256i highest = lowest;
  for (size_t i = kLanes; i < count; i += kLanes) {
    lowest = _mm256_min_epu8(lowest, load(chunk + i));
    highest = _mm256_max_epu8(highest, load(chunk + i));
  }
  return {lowest_byte(lowest), 255 - lowest_byte(~highest)};
}

HLL_AVX2 void count_from(uint32_t* counts, const uint8_t* chunk, size_t count, unsigned first) {
  __m256i tallies[simd::kValuesPerPass] = {};
  for (size_t i = 0; i < count; i += kLanes) {
    const __m256i values = load(chunk + i);
#pragma GCC unroll 4
    for (unsigned k = 0; k < simd::kValuesPerPass; ++k) {
      tallies[k] = _mm256_sub_epi8(tallies[k], _mm256_cmpeq_epi8(values, splat(first + k)));
    }
  }
  __m256i sums = _mm256_setzero_si256();
#pragma GCC unroll 4
  for (unsigned k = 0; k < simd::kValuesPerPass; ++k) {
    sums |= _mm256_sll_epi64(_mm256_sad_epu8(tallies[k], splat(0)), bit_count(16 * k));
  }
  simd::add_totals(counts, sums[0] + sums[1] + sums[2] + sums[3]);
}

HLL_AVX2 size_t count_filled(const uint8_t* registers, size_t count) {
  size_t zeros = 0;
  for (size_t i = 0; i < count; i += kLanes) {
    zeros +=
        __builtin_popcount(_mm256_movemask_epi8(_mm256_cmpeq_epi8(load(registers + i), splat(0))));
  }
  return count - zeros;
}

bool supported() { return __builtin_cpu_supports("avx2"); }

}  // namespace

HLL_AVX2 size_t simd::interleave_avx2(uint8_t* out, const uint8_t* marks, size_t groups,
                                      const uint8_t* lower, const uint8_t* higher) {
  size_t taken = 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < groups; ++i) {
    const size_t mark = marks[i];
    const __m128i both =
        _mm_unpacklo_epi64(load_eight(lower + 8 * i - taken), load_eight(higher + taken));
    store_eight(out + 8 * i, _mm_shuffle_epi8(both, load_eight(kInterleavings[mark].data())));
    taken += __builtin_popcountll(mark);
  }
  return taken;
}

HLL_AVX2 void simd::partition_avx2(const uint8_t* values, size_t groups, uint8_t bound,
                                   uint8_t* marks, uint8_t* lower, uint8_t* higher) {
  const __m128i bounds = _mm_set1_epi8(static_cast<char>(bound));
  size_t moved = 0;
  for (size_t i = 0; i < groups; ++i) {
    const __m128i group = load_eight(values + 8 * i);
    const uint8_t mark = _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_max_epu8(group, bounds), group));
    const __m128i sides = _mm_shuffle_epi8(group, load_half(kPartitions[mark].data()));
    marks[i] = mark;
    store_eight(lower + 8 * i - moved, sides);
    store_eight(higher + moved, _mm_srli_si128(sides, 8));
    moved += __builtin_popcount(mark);
  }
}

const Kernels kAvx2Kernels = {"avx2",
                              supported,
                              merge_bytes,
                              merge_packed,
                              merge_planes,
                              pack,
                              split_planes,
                              simd::count_values<range_of, count_from>,
                              count_filled,
                              simd::interleave_avx2,
                              simd::partition_avx2};

}  // namespace hll
#endif
