// The loops over registers, once for each instruction set. All sets give the same results, and
// none reads or writes outside its arguments.
#pragma once

#include <algorithm>

#include "core/base/bytes.h"

namespace hll {

struct Register {
  uint32_t index;
  uint32_t value;
};

// Without a branch, so that the processor can run on past a cache miss.
inline void raise_register(uint8_t* registers, Register update) {
  registers[update.index] = std::max(registers[update.index], static_cast<uint8_t>(update.value));
}

// Format 1 packs a register into at most this many bits.
constexpr unsigned kMaxRegwidth = 8;

// The values that are counted one by one. The last also stands for all higher ones.
constexpr unsigned kLevels = 64;

// Format 2's dense encoding: bit planes of an offset, whose highest value marks an exception.
constexpr unsigned kPlanes = 3;
constexpr unsigned kEscape = 7;

// `count` is the number of registers: a power of two, at least kLeastForSimd for the SIMD sets.
struct Kernels {
  const char* name;
  bool (*supported)();

  // Each merge raises `registers` to the source's values.
  void (*merge_bytes)(uint8_t* registers, const uint8_t* source, size_t count);
  void (*merge_packed)(uint8_t* registers, const uint8_t* packed, size_t count, unsigned width);
  // False if the planes call for more or fewer exceptions than there are.
  bool (*merge_planes)(uint8_t* registers, const uint8_t* planes, size_t count, unsigned base,
                       Bytes exceptions);

  void (*pack)(uint8_t* packed, const uint8_t* registers, size_t count, unsigned width);
  // Writes the planes, then the exceptions.
  void (*split_planes)(uint8_t* out, const uint8_t* registers, size_t count, unsigned base);

  // Adds to the kLevels counts.
  void (*count_values)(uint32_t* counts, const uint8_t* registers, size_t count);
  size_t (*count_filled)(const uint8_t* registers, size_t count);

  // Writes eight bytes for each of the `marks`: the next of `higher` for a set bit, and otherwise
  // the next of `lower`. Returns how many were set. Both have 8 * groups readable bytes.
  size_t (*interleave)(uint8_t* out, const uint8_t* marks, size_t groups, const uint8_t* lower,
                       const uint8_t* higher);
  // The reverse: marks the `values` from `bound` on. `lower` and `higher` have 8 * groups bytes of
  // room, and overlap nothing.
  void (*partition)(const uint8_t* values, size_t groups, uint8_t bound, uint8_t* marks,
                    uint8_t* lower, uint8_t* higher);
};

constexpr size_t kLeastForSimd = 64;

extern const Kernels kScalarKernels;
#if defined(__x86_64__)
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;
#elif defined(__AARCH64EL__)
extern const Kernels kNeonKernels;
#endif

// The sets in this build, slowest first. The processor may lack some.
inline constexpr const Kernels* kAllKernels[] = {
    &kScalarKernels,
#if defined(__x86_64__)
    &kAvx2Kernels,
    &kAvx512Kernels,
#elif defined(__AARCH64EL__)
    &kNeonKernels,
#endif
};

// The set in use. The host chooses it at start-up; tests may force any supported one.
inline const Kernels* active_kernels = &kScalarKernels;

inline const Kernels& kernels_for(size_t count) {
  return count < kLeastForSimd ? kScalarKernels : *active_kernels;
}

inline const Kernels* fastest_kernels() {
  const Kernels* fastest = &kScalarKernels;
  for (const Kernels* kernels : kAllKernels) {
    if (kernels->supported()) fastest = kernels;
  }
  return fastest;
}

}  // namespace hll
