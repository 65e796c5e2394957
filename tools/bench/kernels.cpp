// Microbenchmarks of the core on data in the cache, once for each supported kernel set.
#include <benchmark/benchmark.h>

#include <string>

#include "core/estimate/overlap.h"
#include "core/kernels/kernels.h"
#include "support/sketches.h"

namespace hll::test {
namespace {

template <typename Step>
void for_each_kernel_set(const std::string& name, Step step) {
  for (const Kernels* kernels : kAllKernels) {
    if (!kernels->supported()) continue;
    benchmark::RegisterBenchmark((name + "/" + kernels->name).c_str(),
                                 [=](benchmark::State& state) mutable {
                                   active_kernels = kernels;
                                   while (state.KeepRunning()) {
                                     step();
                                     benchmark::ClobberMemory();
                                   }
                                 });
  }
}

void register_format(const std::string& format, const Params& params) {
  Random random(1);
  const Stored stored = simulate(random, params, 1e6);
  const Stored registers = registers_of(stored);

  for_each_kernel_set("merge " + format, [stored, total = registers]() mutable {
    require(view_of(stored).raise_registers(total.data()));
  });
  for_each_kernel_set("encode " + format, [registers, params] {
    static Arena arena;
    Output output{&arena};
    const View view = View::of_registers(params, registers.data());
    if (view.params.format() == 1) {
      format1::encode(view, &output, format1::kSmallerEncoding);
    } else {
      format2::encode(view, &output);
    }
    host::release(output.block);
  });
  for_each_kernel_set("estimate " + format, [registers, params] {
    const Summary summary{params, false, 0, Histogram::of(registers.data(), registers.size())};
    benchmark::DoNotOptimize(estimate(summary));
  });
}

void register_compact(const std::string& name, double count) {
  Random random(1);
  const Stored stored = compacted(simulate(random, xxh3(), count));
  const Stored registers = registers_of(stored);

  for_each_kernel_set("merge " + name, [stored, total = registers]() mutable {
    require(view_of(stored).raise_registers(total.data()));
  });
  for_each_kernel_set("encode " + name, [registers] {
    static Arena arena;
    Output output{&arena};
    format2::encode_compactly(View::of_registers(xxh3(), registers.data()), &output);
    host::release(output.block);
  });
}

void register_overlap() {
  Random random(2);
  const Stored shared = simulate(random, xxh3(), 1e5);
  const Stored a = unite({shared, simulate(random, xxh3(), 9e5)});
  const Stored b = unite({shared, simulate(random, xxh3(), 9e5)});
  for_each_kernel_set("overlap format 2 (14)", [a, b] {
    Arena arena;
    Overlap result{};
    require(overlap(view_of(a), view_of(b), 0.95, &arena, &result));
    benchmark::DoNotOptimize(result);
  });
}

}  // namespace
}  // namespace hll::test

int main(int argc, char** argv) {
  using namespace hll::test;
  register_format("format 1 (11, 5)", caller(11, 5));
  register_format("format 1 (14, 6)", caller(14, 6));
  register_format("format 2 (14)", xxh3());
  register_compact("compact, 1,300 values", 1300);
  register_compact("compact, 200,000 values", 2e5);
  register_overlap();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
