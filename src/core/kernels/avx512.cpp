// Needs VBMI2 (Ice Lake, Zen 4 and later). Its byte permutes and expands are what beats AVX2.
#include "core/kernels/simd_support.h"

#if defined(__x86_64__)
// GCC 12 mistakes the "undefined" operands in its own intrinsics for uninitialized variables.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#define HLL_AVX512 __attribute__((target("avx512f,avx512bw,avx512vbmi,avx512vbmi2,bmi2,popcnt")))

namespace hll {
namespace {

constexpr size_t kLanes = 64;

HLL_AVX512 __m512i load(const uint8_t* from) { return _mm512_loadu_si512(from); }
HLL_AVX512 __m512i splat(unsigned byte) { return _mm512_set1_epi8(static_cast<char>(byte)); }
HLL_AVX512 __m128i bit_count(unsigned bits) { return _mm_cvtsi32_si128(static_cast<int>(bits)); }
HLL_AVX512 __mmask64 first_lanes(unsigned count) { return _bzhi_u64(UINT64_MAX, count); }

HLL_AVX512 void raise_lanes(uint8_t* registers, __m512i values) {
  _mm512_storeu_si512(registers, _mm512_max_epu8(load(registers), values));
}

HLL_AVX512 void merge_bytes(uint8_t* registers, const uint8_t* source, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) raise_lanes(registers + i, load(source + i));
}

HLL_AVX512 void merge_packed(uint8_t* registers, const uint8_t* packed, size_t count,
                             unsigned width) {
  const __m512i spread = load(simd::kPackingTables[width].spread);
  const __m512i shifts = load(simd::kPackingTables[width].shifts);
  const __m512i value_bits = splat((1U << width) - 1);
  const size_t step = size_t{8} * width;
  for (size_t i = 0; i < count; i += kLanes, packed += step) {
    const __m512i bytes = _mm512_maskz_loadu_epi8(first_lanes(step), packed);
    const __m512i groups = _mm512_permutexvar_epi8(spread, bytes);
    raise_lanes(registers + i, _mm512_multishift_epi64_epi8(shifts, groups) & value_bits);
  }
}

// Joins neighbours three times over, until each 64-bit lane holds eight registers as one number.
HLL_AVX512 void pack(uint8_t* packed, const uint8_t* registers, size_t count, unsigned width) {
  const __m512i order = load(simd::kPackingTables[width].gather);
  const size_t step = size_t{8} * width;
  for (size_t i = 0; i < count; i += kLanes, packed += step) {
    __m512i x = load(registers + i);
    x = _mm512_srl_epi16(_mm512_slli_epi16(x, 8), bit_count(8 - width)) | _mm512_srli_epi16(x, 8);
    x = _mm512_srl_epi32(_mm512_slli_epi32(x, 16), bit_count(16 - 2 * width)) |
        _mm512_srli_epi32(x, 16);
    x = _mm512_srl_epi64(_mm512_slli_epi64(x, 32), bit_count(32 - 4 * width)) |
        _mm512_srli_epi64(x, 32);
    _mm512_mask_storeu_epi8(packed, first_lanes(step), _mm512_permutexvar_epi8(order, x));
  }
}

HLL_AVX512 bool merge_planes(uint8_t* registers, const uint8_t* planes, size_t count, unsigned base,
                             Bytes exceptions) {
  const size_t stride = count / 8;
  for (size_t i = 0; i < count; i += kLanes, planes += kLanes / 8) {
    const auto ones = load_le<uint64_t>(planes);
    const auto twos = load_le<uint64_t>(planes + stride);
    const auto fours = load_le<uint64_t>(planes + 2 * stride);
    __m512i values = _mm512_mask_blend_epi8(ones, splat(base), splat(base + 1));
    values = _mm512_mask_add_epi8(values, twos, values, splat(2));
    values = _mm512_mask_add_epi8(values, fours, values, splat(4));

    const uint64_t escapes = ones & twos & fours;
    const unsigned taken = __builtin_popcountll(escapes);
    if (taken > exceptions.size) return false;
    const __m512i next = _mm512_maskz_loadu_epi8(first_lanes(taken), exceptions.data);
    exceptions = exceptions.from(taken);
    raise_lanes(registers + i, _mm512_mask_expand_epi8(values, escapes, next));
  }
  return exceptions.size == 0;
}

HLL_AVX512 void split_planes(uint8_t* out, const uint8_t* registers, size_t count, unsigned base) {
  const size_t stride = count / 8;
  uint8_t* exception = out + kPlanes * stride;
  for (size_t i = 0; i < count; i += kLanes) {
    const __m512i values = load(registers + i);
    const __m512i offsets = _mm512_min_epu8(_mm512_sub_epi8(values, splat(base)), splat(kEscape));
    for (unsigned plane = 0; plane < kPlanes; ++plane) {
      store_le<uint64_t>(out + plane * stride + i / 8,
                         _mm512_test_epi8_mask(offsets, splat(1U << plane)));
    }
    const __mmask64 escapes = _mm512_cmpeq_epi8_mask(offsets, splat(kEscape));
    const unsigned taken = __builtin_popcountll(escapes);
    _mm512_mask_storeu_epi8(exception, first_lanes(taken),
                            _mm512_maskz_compress_epi8(escapes, values));
    exception += taken;
  }
}

HLL_AVX512 unsigned highest_byte(__m512i x) {
  x = _mm512_max_epu8(x, _mm512_slli_epi32(x, 16));
  x = _mm512_max_epu8(x, _mm512_slli_epi32(x, 8));
  return _mm512_reduce_max_epu32(x) >> 24U;
}

HLL_AVX512 simd::ValueRange range_of(const uint8_t* chunk, size_t count) {
  __m512i lowest = load(chunk);
  __m512i highest = lowest;
  for (size_t i = kLanes; i < count; i += kLanes) {
    lowest = _mm512_min_epu8(lowest, load(chunk + i));
    highest = _mm512_max_epu8(highest, load(chunk + i));
  }
  return {255 - highest_byte(~lowest), highest_byte(highest)};
}

// The sums of the low and of the high nibbles, side by side in 16-bit fields.
HLL_AVX512 __m512i sum_nibbles(__m512i x) {
  const __m512i low = _mm512_sad_epu8(x & splat(0x0f), splat(0));
  return low | _mm512_slli_epi64(_mm512_sad_epu8(x & splat(0xf0), splat(0)), 12);
}

// One table look-up counts two values, each in its own nibble.
HLL_AVX512 void count_from(uint32_t* counts, const uint8_t* chunk, size_t count, unsigned first) {
  constexpr size_t kBeforeOverflow = 15 * kLanes;
  const auto bit = uint64_t{1} << first;
  const __m512i first_pair = _mm512_maskz_expand_epi8(bit * 3, _mm512_set1_epi16(0x1001));
  const __m512i second_pair = _mm512_maskz_expand_epi8(bit * 12, _mm512_set1_epi16(0x1001));
  __m512i sums = _mm512_setzero_si512();
  for (size_t start = 0; start < count; start += kBeforeOverflow) {
    __m512i low = _mm512_setzero_si512();
    __m512i high = low;
#pragma GCC unroll 15
    for (size_t i = start; i < std::min(count, start + kBeforeOverflow); i += kLanes) {
      const __m512i values = load(chunk + i);
      low = _mm512_add_epi8(low, _mm512_permutexvar_epi8(values, first_pair));
      high = _mm512_add_epi8(high, _mm512_permutexvar_epi8(values, second_pair));
    }
    sums = _mm512_add_epi64(sums, sum_nibbles(low) | _mm512_slli_epi64(sum_nibbles(high), 32));
  }
  simd::add_totals(counts, _mm512_reduce_add_epi64(sums));
}

HLL_AVX512 size_t count_filled(const uint8_t* registers, size_t count) {
  size_t zeros = 0;
  for (size_t i = 0; i < count; i += kLanes) {
    zeros += __builtin_popcountll(_mm512_cmpeq_epi8_mask(load(registers + i), splat(0)));
  }
  return count - zeros;
}

bool supported() {
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi") &&
         __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("bmi2");
}

}  // namespace

const Kernels kAvx512Kernels = {"avx512",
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
