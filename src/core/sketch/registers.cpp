#include "core/sketch/registers.h"

namespace hll {

void fold_into(uint8_t* coarse, const Params& to, const uint8_t* fine, unsigned from_log2m) {
  const size_t count = to.registers();
  const unsigned cap = to.max_value();
  const unsigned dropped_bits = from_log2m - to.log2m;
  if (to.family().fold == Fold::kKeepValue) {
    for (size_t block = 0; block < size_t{1} << dropped_bits; ++block) {
      kernels_for(count).merge_bytes(coarse, fine + block * count, count);
    }
    return;
  }
  for (size_t i = 0; i < count; ++i) {
    const unsigned value = fine[i] == 0 ? 0 : std::min(fine[i] + dropped_bits, cap);
    coarse[i] = std::max(coarse[i], static_cast<uint8_t>(value));
  }
  // In each later block the dropped index bits alone decide the value.
  for (uint32_t block = 1; block < 1U << dropped_bits; ++block) {
    const auto value = static_cast<uint8_t>(std::min(1U + __builtin_ctz(block), cap));
    const uint8_t* source = fine + block * count;
    for (size_t i = 0; i < count; ++i) {
      coarse[i] = std::max(coarse[i], source[i] == 0 ? uint8_t{0} : value);
    }
  }
}

Status check_values(Bytes values, const Params& params) {
  uint8_t highest = 0;
  for (size_t i = 0; i < values.size; ++i) highest = std::max(highest, values.data[i]);
  const unsigned max_value = params.max_value();
  return highest <= max_value ? Status{} : fail(Fault::kValue, highest, max_value);
}

Histogram Histogram::of(const uint8_t* registers, size_t count) {
  Histogram histogram{};
  kernels_for(count).count_values(histogram.counts, registers, count);
  return histogram;
}

}  // namespace hll
