// A union of stored integer sets, beside CRoaring's of the same members.
#include <benchmark/benchmark.h>
#include <roaring/roaring.h>

#include <string>

#include "support/sets.h"

namespace hll::test {
namespace {

// Each library gets the same sets in its own stored form, and gives the count of their union.
struct Inputs {
  std::vector<Stored> ours;
  std::vector<Stored> theirs;

  Inputs(int sets, int draws, uint32_t range) {
    Random random(1);
    while (sets-- > 0) {
      Members members;
      roaring_bitmap_t* bitmap = roaring_bitmap_create();
      for (int i = 0; i < draws; ++i) {
        const auto id = static_cast<uint32_t>(random() % range);
        members.integers.insert(id);
        roaring_bitmap_add(bitmap, id);
      }
      ours.push_back(set_of(members));
      theirs.emplace_back(roaring_bitmap_portable_size_in_bytes(bitmap));
      roaring_bitmap_portable_serialize(bitmap, reinterpret_cast<char*>(theirs.back().data()));
      roaring_bitmap_free(bitmap);
    }
  }
};

uint64_t count_with_hll(const std::vector<Stored>& sets) {
  Arena arena;
  Sketch all(&arena);
  for (const Stored& set : sets) require(all.merge(view_of(set)));
  return all.as_set().count();
}

// A lazy union is CRoaring's fastest way for many inputs.
uint64_t count_with_croaring(const std::vector<Stored>& sets) {
  roaring_bitmap_t* all = roaring_bitmap_create();
  for (const Stored& set : sets) {
    roaring_bitmap_t* one = roaring_bitmap_portable_deserialize_safe(
        reinterpret_cast<const char*>(set.data()), set.size());
    roaring_bitmap_lazy_or_inplace(all, one, true);
    roaring_bitmap_free(one);
  }
  roaring_bitmap_repair_after_lazy(all);
  const uint64_t count = roaring_bitmap_get_cardinality(all);
  roaring_bitmap_free(all);
  return count;
}

void register_union(const std::string& name, const Inputs& inputs) {
  const uint64_t expected = count_with_croaring(inputs.theirs);
  const auto add = [&](const char* library, const std::vector<Stored>& sets, auto count) {
    benchmark::RegisterBenchmark((name + "/" + library).c_str(), [=](benchmark::State& state) {
      while (state.KeepRunning()) {
        if (count(sets) != expected) state.SkipWithError("the counts differ");
      }
      state.counters["bytes"] = static_cast<double>(sets.front().size());
    })->Unit(benchmark::kMicrosecond);
  };
  add("hll", inputs.ours, count_with_hll);
  add("CRoaring", inputs.theirs, count_with_croaring);
}

}  // namespace
}  // namespace hll::test

int main(int argc, char** argv) {
  using namespace hll::test;
  register_union("30 sets of 95,000 among a million", Inputs(30, 100000, 1000000));
  register_union("600 sets of 4,000 among a million", Inputs(600, 4000, 1000000));
  register_union("5,000 sets of 50 among a million", Inputs(5000, 50, 1000000));
  register_union("100 sets of 4,000 among a billion", Inputs(100, 4000, 1000000000));
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
