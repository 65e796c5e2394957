#include "core/kernels/simd_support.h"

#if defined(__AARCH64EL__)
#include <arm_neon.h>

namespace hll {
namespace {

constexpr size_t kLanes = 16;

void raise_lanes(uint8_t* registers, uint8x16_t values) {
  vst1q_u8(registers, vmaxq_u8(vld1q_u8(registers), values));
}

// In each half, lane i holds bit i.
uint8x16_t own_bits() { return vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201)); }

void merge_bytes(uint8_t* registers, const uint8_t* source, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) raise_lanes(registers + i, vld1q_u8(source + i));
}

// A vector touches 16 packed bytes but uses 2 * width, so the last few go one by one.
void merge_packed(uint8_t* registers, const uint8_t* packed, size_t count, unsigned width) {
  const simd::PackingTables& tables = simd::kPackingTables[width];
  const uint8x16_t first_windows = vld1q_u8(tables.windows[0]);
  const uint8x16_t second_windows = vld1q_u8(tables.windows[1]);
  const uint16x8_t lifts = vld1q_u16(tables.lifts);
  const int8x16_t drop = vdupq_n_s8(static_cast<int8_t>(width - 8));
  size_t i = 0;
  for (; (count - i) * width / 8 >= 16; i += kLanes, packed += size_t{2} * width) {
    const uint8x16_t bytes = vld1q_u8(packed);
    const uint16x8_t first = vreinterpretq_u16_u8(vqtbl1q_u8(bytes, first_windows));
    const uint16x8_t second = vreinterpretq_u16_u8(vqtbl1q_u8(bytes, second_windows));
    const uint8x16_t tops = vuzp2q_u8(vreinterpretq_u8_u16(vmulq_u16(first, lifts)),
                                      vreinterpretq_u8_u16(vmulq_u16(second, lifts)));
    raise_lanes(registers + i, vshlq_u8(tops, drop));
  }
  kScalarKernels.merge_packed(registers + i, packed, count - i, width);
}

// Joins neighbours three times over, until each 64-bit lane holds eight registers as one number.
void pack(uint8_t* packed, const uint8_t* registers, size_t count, unsigned width) {
  const uint8x16_t order = vld1q_u8(simd::kPackingTables[width].gather);
  size_t i = 0;
  for (; (count - i) * width / 8 >= 16; i += kLanes, packed += size_t{2} * width) {
    const uint16x8_t ones = vreinterpretq_u16_u8(vld1q_u8(registers + i));
    const uint32x4_t twos = vreinterpretq_u32_u16((ones & 0xff) << width | ones >> 8);
    const uint64x2_t fours = vreinterpretq_u64_u32((twos & 0xffff) << 2 * width | twos >> 16);
    const uint64x2_t eights = (fours & 0xffffffff) << 4 * width | fours >> 32;
    vst1q_u8(packed, vqtbl1q_u8(vreinterpretq_u8_u64(eights), order));
  }
  kScalarKernels.pack(packed, registers + i, count - i, width);
}

// All ones in each byte whose bit is set.
uint8x16_t bits_to_bytes(const uint8_t* bits) {
  return vtstq_u8(vcombine_u8(vld1_dup_u8(bits), vld1_dup_u8(bits + 1)), own_bits());
}

bool merge_planes(uint8_t* registers, const uint8_t* planes, size_t count, unsigned base,
                  Bytes exceptions) {
  const size_t stride = count / 8;
  const uint8x16_t zero = vdupq_n_u8(0);
  simd::ExceptionCursor cursor(exceptions);
  for (size_t i = 0; i < count; i += kLanes, planes += kLanes / 8) {
    const uint8x16_t offsets = (bits_to_bytes(planes) & 1) | (bits_to_bytes(planes + stride) & 2) |
                               (bits_to_bytes(planes + 2 * stride) & 4);
    const uint8x16_t escaped = vceqq_u8(offsets, vdupq_n_u8(kEscape));

    // A running sum tells every escape which exception is its own.
    uint8x16_t rank = escaped & 1;
    rank += vextq_u8(zero, rank, 15);
    rank += vextq_u8(zero, rank, 14);
    rank += vextq_u8(zero, rank, 12);
    rank += vextq_u8(zero, rank, 8);

    const uint8_t* next = cursor.peek();
    if (next == nullptr) return false;
    const uint8x16_t own = vqtbl1q_u8(vld1q_u8(next), rank - 1);
    cursor.take(vgetq_lane_u8(rank, 15));
    raise_lanes(registers + i, vbslq_u8(escaped, own, offsets + vdupq_n_u8(base)));
  }
  return cursor.exhausted();
}

void split_planes(uint8_t* out, const uint8_t* registers, size_t count, unsigned base) {
  const size_t stride = count / 8;
  uint8_t* exception = out + kPlanes * stride;
  for (size_t i = 0; i < count; i += 4 * kLanes) {
    uint8x16_t offsets[4];
    for (size_t k = 0; k < 4; ++k) {
      offsets[k] =
          vminq_u8(vld1q_u8(registers + i + k * kLanes) - vdupq_n_u8(base), vdupq_n_u8(kEscape));
    }
    uint64_t escapes = UINT64_MAX;
    for (unsigned plane = 0; plane < kPlanes; ++plane) {
      const auto marks = [&](size_t k) {
        return vtstq_u8(offsets[k], vdupq_n_u8(1U << plane)) & own_bits();
      };
      const uint8x16_t sums =
          vpaddq_u8(vpaddq_u8(marks(0), marks(1)), vpaddq_u8(marks(2), marks(3)));
      const uint64_t bits = vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
      store_le(out + plane * stride + i / 8, bits);
      escapes &= bits;
    }
    exception = simd::copy_marked(exception, registers + i, escapes);
  }
}

simd::ValueRange range_of(const uint8_t* chunk, size_t count) {
  uint8x16_t lowest = vld1q_u8(chunk);
  uint8x16_t highest = lowest;
  for (size_t i = kLanes; i < count; i += kLanes) {
    lowest = vminq_u8(lowest, vld1q_u8(chunk + i));
    highest = vmaxq_u8(highest, vld1q_u8(chunk + i));
  }
  return {vminvq_u8(lowest), vmaxvq_u8(highest)};
}

void count_from(uint32_t* counts, const uint8_t* chunk, size_t count, unsigned first) {
  uint8x16_t tallies[simd::kValuesPerPass] = {};
  for (size_t i = 0; i < count; i += kLanes) {
    const uint8x16_t values = vld1q_u8(chunk + i);
#pragma GCC unroll 4
    for (unsigned k = 0; k < simd::kValuesPerPass; ++k) {
      tallies[k] -= vceqq_u8(values, vdupq_n_u8(first + k));
    }
  }
  for (unsigned k = 0; k < simd::kValuesPerPass; ++k) counts[k] += vaddlvq_u8(tallies[k]);
}

size_t count_filled(const uint8_t* registers, size_t count) {
  uint32x4_t filled = vdupq_n_u32(0);
  for (size_t i = 0; i < count; i += kLanes) {
    filled = vpadalq_u16(filled, vpaddlq_u8(vminq_u8(vld1q_u8(registers + i), vdupq_n_u8(1))));
  }
  return vaddvq_u32(filled);
}

// Every arm64 processor has NEON.
bool supported() { return true; }

size_t interleave(uint8_t* out, const uint8_t* marks, size_t groups, const uint8_t* lower,
                  const uint8_t* higher) {
  size_t taken = 0;
  for (size_t i = 0; i < groups; ++i) {
    const uint8x16_t both = vcombine_u8(vld1_u8(lower + 8 * i - taken), vld1_u8(higher + taken));
    vst1_u8(out + 8 * i, vqtbl1_u8(both, vld1_u8(simd::kInterleavings[marks[i]].data())));
    taken += __builtin_popcount(marks[i]);
  }
  return taken;
}

void partition(const uint8_t* values, size_t groups, uint8_t bound, uint8_t* marks, uint8_t* lower,
               uint8_t* higher) {
  size_t moved = 0;
  for (size_t i = 0; i < groups; ++i) {
    const uint8x8_t group = vld1_u8(values + 8 * i);
    const uint8_t mark = vaddv_u8(vcge_u8(group, vdup_n_u8(bound)) & vget_low_u8(own_bits()));
    const uint8x16_t sides =
        vqtbl1q_u8(vcombine_u8(group, group), vld1q_u8(simd::kPartitions[mark].data()));
    marks[i] = mark;
    vst1_u8(lower + 8 * i - moved, vget_low_u8(sides));
    vst1_u8(higher + moved, vget_high_u8(sides));
    moved += __builtin_popcount(mark);
  }
}

}  // namespace

const Kernels kNeonKernels = {
    "neon",       supported,  merge_bytes,  merge_packed,
    merge_planes, pack,       split_planes, simd::count_values<range_of, count_from>,
    count_filled, interleave, partition};

}  // namespace hll
#endif
