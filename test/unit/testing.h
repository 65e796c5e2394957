#pragma once

#include <gtest/gtest.h>

#include "core/kernels/kernels.h"
#include "support/sketches.h"

namespace hll::test {

// Runs its tests once with each kernel set that this processor supports.
class WithEachKernelSet : public testing::TestWithParam<const Kernels*> {
 protected:
  void SetUp() override {
    if (!GetParam()->supported()) GTEST_SKIP() << "this processor lacks " << GetParam()->name;
    active_kernels = GetParam();
  }
  void TearDown() override { active_kernels = fastest_kernels(); }

  Random random_{42};
};

#define HLL_FOR_EACH_KERNEL_SET(suite)                                     \
  INSTANTIATE_TEST_SUITE_P(Kernels, suite, testing::ValuesIn(kAllKernels), \
                           [](const auto& info) { return info.param->name; })

inline const Kernels* const kStartingKernels = active_kernels = fastest_kernels();

inline Fault fault_of(const Stored& stored) {
  Arena arena;
  StoredView view;
  return validate(bytes_of(stored), &arena, &view).fault;
}

// Both formats, small and large, with and without lists.
inline std::vector<Params> varied_params() {
  return {xxh3(4),  xxh3(7),      xxh3(12),        xxh3(),          redis::kParams,
          caller(), caller(4, 1), caller(4, 3, 0), caller(6, 8, 9), caller(12, 6, 4, false)};
}

// From nothing to several items a register, and around the list limit.
inline std::vector<size_t> varied_sizes(const Params& params) {
  const size_t limit = params.list_limit();
  return {0, 1, 3, limit, limit + 1, 2 * limit + 5, params.registers() / 8, 3 * params.registers()};
}

}  // namespace hll::test
