// Registers in memory, one byte each: how a hash reaches one, and how they fold.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/kernels/kernels.h"
#include "core/sketch/params.h"

namespace hll {

// Format 1's rule: the value is capped, and a hash with nothing above the index sets nothing.
inline Register capped_register(uint64_t hash, unsigned log2m, unsigned max_value) {
  const uint64_t rest = hash >> log2m;
  const unsigned value = rest == 0 ? 0 : 1 + __builtin_ctzll(rest);
  return {low_bits(hash, log2m), std::min(value, max_value)};
}

// Format 2's rule, which is also Redis's: every hash leaves a trace, so folding has no exception.
inline Register full_register(uint64_t hash, unsigned log2m) {
  const uint64_t rest = hash >> log2m | uint64_t{1} << (64 - log2m);
  return {low_bits(hash, log2m), 1U + __builtin_ctzll(rest)};
}

// Where a non-zero register lands at a lower log2m: the index bits that go become value bits.
inline Register fold_register(Register fine, unsigned from_log2m, unsigned to_log2m) {
  const uint32_t dropped = fine.index >> to_log2m;
  return {low_bits(fine.index, to_log2m),
          dropped != 0 ? 1U + __builtin_ctz(dropped) : fine.value + from_log2m - to_log2m};
}

// The same under Fold::kKeepValue.
inline Register fold_keeping_value(Register fine, unsigned to_log2m) {
  return {low_bits(fine.index, to_log2m), fine.value};
}

// Raises `coarse` by every register of `fine`, whose precision is at least that of `to`.
void fold_into(uint8_t* coarse, const Params& to, const uint8_t* fine, unsigned from_log2m);

// Fails if any of the values is too high for a register.
Status check_values(Bytes values, const Params& params);

// Visits the non-zero registers in order, skipping eight zeros at a time.
template <typename Visitor>
void for_each_filled(Bytes registers, Visitor visit) {
  for (uint32_t first = 0; first < registers.size; first += 8) {
    for (auto word = load_le<uint64_t>(registers.data + first); word != 0;) {
      const unsigned shift = __builtin_ctzll(word) & ~7U;
      visit(Register{first + shift / 8, low_bits(word >> shift, 8)});
      word &= ~(uint64_t{0xff} << shift);
    }
  }
}

// How many registers hold each value. The last level also counts all higher values, which only
// other writers of format 1 can produce.
struct Histogram {
  uint32_t counts[kLevels];

  static Histogram of(const uint8_t* registers, size_t count);
};

}  // namespace hll
