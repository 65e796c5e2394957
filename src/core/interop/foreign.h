// What the other systems' formats share.
#pragma once

#include "core/base/output.h"
#include "core/sketch/sketch.h"

namespace hll::foreign {

struct Log2mRange {
  unsigned lowest;
  unsigned highest;

  bool has(uint64_t log2m) const { return log2m >= lowest && log2m <= highest; }
  Status check(uint64_t log2m) const {
    return has(log2m) ? Status{} : fail(Fault::kForeignLog2m, log2m, lowest << 8U | highest);
  }
};

// A system that takes the index from a hash's top bits has our registers of the reversed hash.
inline uint64_t reversed(uint64_t word) {
  word = (word & 0x5555555555555555U) << 1U | (word >> 1U & 0x5555555555555555U);
  word = (word & 0x3333333333333333U) << 2U | (word >> 2U & 0x3333333333333333U);
  return byte_swap((word & 0x0f0f0f0f0f0f0f0fU) << 4U | (word >> 4U & 0x0f0f0f0f0f0f0f0fU));
}
inline uint32_t reversed(uint32_t index, unsigned bits) {
  return static_cast<uint32_t>(reversed(index) >> (64 - bits));
}

// Six bits a register, filling each byte from the bottom.
inline void unpack_six_bits(const uint8_t* packed, size_t count, uint8_t* registers) {
  for (size_t i = 0; i < count; i += 4) {
    const uint64_t group = load_le_partial(packed + i / 4 * 3, 3);
    for (size_t k = 0; k < 4; ++k) registers[i + k] = low_bits(group >> 6 * k, 6);
  }
}

// Merges the registers that `fill` writes over zeros, once they have been checked.
template <typename Fill>
Status import_registers(const Params& params, Sketch* result, Fill fill) {
  const size_t count = params.registers();
  auto* registers = allocate<uint8_t>(result->arena(), count);
  std::memset(registers, 0, count);
  Status status = fill(registers);
  if (status.ok()) status = check_values({registers, count}, params);
  if (status.ok()) status = result->merge(View::of_registers(params, registers));
  host::release(registers);
  return status;
}

// Gives `write` the view's registers, a byte each.
inline Status export_registers(const View& view, const Params& params, Output* output,
                               void (*write)(const uint8_t* registers, const Params& params,
                                             Output* output)) {
  Sketch sketch(output->arena, params);
  sketch.promote();
  const Status status = sketch.absorb(view);
  if (status.ok()) write(sketch.registers(), params, output);
  sketch.clear();
  return status;
}

}  // namespace hll::foreign
