// The portable kernels: the reference for the others, and their tail loops. They accept any count
// that is a multiple of 8.
#include "core/kernels/kernels.h"

namespace hll {
namespace {

void merge_bytes(uint8_t* registers, const uint8_t* source, size_t count) {
  for (size_t i = 0; i < count; ++i) registers[i] = std::max(registers[i], source[i]);
}

// Eight registers take exactly `width` bytes.
void merge_packed(uint8_t* registers, const uint8_t* packed, size_t count, unsigned width) {
  for (uint32_t first = 0; first < count; first += 8) {
    uint64_t group = 0;
    for (unsigned byte = 0; byte < width; ++byte) group = group << 8U | *packed++;
    for (unsigned i = 0; i < 8; ++i) {
      raise_register(registers, {first + i, low_bits(group >> (7 - i) * width, width)});
    }
  }
}

void pack(uint8_t* packed, const uint8_t* registers, size_t count, unsigned width) {
  for (size_t first = 0; first < count; first += 8) {
    uint64_t group = 0;
    for (unsigned i = 0; i < 8; ++i) group = group << width | registers[first + i];
    for (unsigned byte = width; byte-- > 0;) *packed++ = static_cast<uint8_t>(group >> 8 * byte);
  }
}

// Moves bit i to the bottom of byte i.
uint64_t bits_to_bytes(uint8_t bits) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  return (((bits * kOnes & 0x8040201008040201) + 0x7f * kOnes) >> 7U) & kOnes;
}

bool merge_planes(uint8_t* registers, const uint8_t* planes, size_t count, unsigned base,
                  Bytes exceptions) {
  const size_t stride = count / 8;
  size_t used = 0;
  for (size_t i = 0; i < stride; ++i) {
    const uint8_t ones = planes[i];
    const uint8_t twos = planes[stride + i];
    const uint8_t fours = planes[2 * stride + i];
    uint8_t values[8];
    store_le(values, base * bits_to_bytes(0xff) + bits_to_bytes(ones) + 2 * bits_to_bytes(twos) +
                         4 * bits_to_bytes(fours));
    for (unsigned escapes = ones & twos & fours; escapes != 0; escapes &= escapes - 1) {
      if (used == exceptions.size) return false;
      values[__builtin_ctz(escapes)] = exceptions.data[used++];
    }
    merge_bytes(registers + 8 * i, values, 8);
  }
  return used == exceptions.size;
}

void split_planes(uint8_t* out, const uint8_t* registers, size_t count, unsigned base) {
  const size_t stride = count / 8;
  uint8_t* exception = out + kPlanes * stride;
  std::fill(out, exception, 0);
  for (size_t i = 0; i < count; ++i) {
    // A value below the base wraps around, and so escapes too.
    const unsigned offset = std::min(registers[i] - base, kEscape);
    if (offset == kEscape) *exception++ = registers[i];
    for (unsigned plane = 0; plane < kPlanes; ++plane) {
      out[plane * stride + i / 8] |= (offset >> plane & 1U) << (i % 8);
    }
  }
}

void count_values(uint32_t* counts, const uint8_t* registers, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    ++counts[std::min<unsigned>(registers[i], kLevels - 1)];
  }
}

size_t count_filled(const uint8_t* registers, size_t count) {
  return count - std::count(registers, registers + count, 0);
}

bool supported() { return true; }

size_t interleave(uint8_t* out, const uint8_t* marks, size_t groups, const uint8_t* lower,
                  const uint8_t* higher) {
  size_t taken = 0;
  for (size_t i = 0; i < 8 * groups; ++i) {
    const unsigned is_marked = marks[i / 8] >> i % 8 & 1U;
    const uint8_t candidates[] = {lower[i - taken], higher[taken]};
    out[i] = candidates[is_marked];
    taken += is_marked;
  }
  return taken;
}

void partition(const uint8_t* values, size_t groups, uint8_t bound, uint8_t* marks, uint8_t* lower,
               uint8_t* higher) {
  std::fill_n(marks, groups, 0);
  size_t moved = 0;
  for (size_t i = 0; i < 8 * groups; ++i) {
    const unsigned is_marked = values[i] >= bound;
    lower[i - moved] = higher[moved] = values[i];
    marks[i / 8] |= is_marked << i % 8;
    moved += is_marked;
  }
}

}  // namespace

const Kernels kScalarKernels = {"scalar",     supported,  merge_bytes,  merge_packed,
                                merge_planes, pack,       split_planes, count_values,
                                count_filled, interleave, partition};

}  // namespace hll
