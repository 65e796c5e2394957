// The algebra of sketches, in bytes.
#include <set>

#include "core/format/state_codec.h"
#include "core/sketch/combine.h"
#include "unit/testing.h"

namespace hll::test {
namespace {

class SketchTest : public WithEachKernelSet {};

template <typename Check>
void for_each_case(Check check) {
  for (const Params& params : varied_params()) {
    for (const size_t size : varied_sizes(params)) {
      SCOPED_TRACE(testing::Message()
                   << "format " << params.format() << ", log2m " << +params.log2m << ", regwidth "
                   << +params.regwidth << ", " << size << " items");
      check(params, size);
    }
  }
}

// The register rule, bit by bit.
Stored naive_registers(const Params& params, const Hashes& hashes) {
  Stored registers(params.registers());
  for (const uint64_t hash : hashes) {
    unsigned bit = params.log2m;
    while (bit < 64 && (hash >> bit & 1U) == 0) ++bit;
    if (bit == 64 && params.format() == 1) continue;
    uint8_t& target = registers[hash % params.registers()];
    target = std::max<unsigned>(target, std::min(bit - params.log2m + 1, params.max_value()));
  }
  return registers;
}

// A third of them have a long run of zeros.
Hashes awkward_hashes(Random& random, size_t count) {
  Hashes hashes = random_hashes(random, count);
  for (size_t i = 0; i < count; i += 3) {
    hashes[i] = (hashes[i] & 0xf) | (hashes[i] | 1U) << (4 + random() % 60) | uint64_t{1} << 63U;
  }
  return hashes;
}

TEST_P(SketchTest, HoldsTheRegistersOfItsHashes) {
  for_each_case([&](const Params& params, size_t size) {
    Hashes hashes = awkward_hashes(random_, size);
    if (size > 2) hashes[1] = 5;
    const Stored stored = build(params, hashes);
    EXPECT_EQ(fault_of(stored), Fault::kNone);
    EXPECT_EQ(registers_of(stored), naive_registers(params, hashes));
    EXPECT_EQ(unite({stored}), stored);
  });
}

TEST_P(SketchTest, IsAListUpToItsLimit) {
  for_each_case([&](const Params& params, size_t size) {
    const Stored stored = build(params, random_hashes(random_, size));
    EXPECT_EQ(view_of(stored).kind == Kind::kRegisters, size > params.list_limit());
  });
}

TEST_P(SketchTest, IgnoresOrderRepeatsAndEarlyReads) {
  for_each_case([&](const Params& params, size_t size) {
    const Hashes hashes = random_hashes(random_, size);
    Hashes repeated;
    for (int copy = 0; copy < 3; ++copy) {
      repeated.insert(repeated.end(), hashes.begin(), hashes.end());
    }
    std::shuffle(repeated.begin(), repeated.end(), random_);
    Arena arena;
    Sketch sketch(&arena, params);
    for (const uint64_t hash : repeated) {
      sketch.add(hash);
      if (random_() % (size / 2 + 1) == 0) store(sketch);
    }
    EXPECT_EQ(store(sketch), build(params, hashes));
  });
}

TEST_P(SketchTest, AddsManyAsItAddsOne) {
  for_each_case([&](const Params& params, size_t size) {
    const Hashes hashes = awkward_hashes(random_, size);
    Arena arena;
    Sketch sketch(&arena, params);
    sketch.add_many(hashes.data(), size / 3);
    sketch.add_many(hashes.data() + size / 3, size - size / 3);
    EXPECT_EQ(sketch.bytes(), arena.bytes_in_use());
    EXPECT_EQ(store(sketch), build(params, hashes));
  });
}

TEST_P(SketchTest, UnionIsCommutativeAssociativeAndIdempotent) {
  for_each_case([&](const Params& params, size_t size) {
    const Hashes hashes = random_hashes(random_, size);
    Hashes parts[3];
    for (const uint64_t hash : hashes) {
      for (int copy = 0; copy < 2; ++copy) parts[random_() % 5 % 3].push_back(hash);
    }
    const Stored a = build(params, parts[0]);
    const Stored b = build(params, parts[1]);
    const Stored c = build(params, parts[2]);
    EXPECT_EQ(unite({a, b}), unite({b, a}));
    EXPECT_EQ(unite({a, a}), a);
    EXPECT_EQ(unite({unite({a, b}), c}), build(params, hashes));
    EXPECT_EQ(unite({a, unite({b, c})}), build(params, hashes));
  });
}

TEST_P(SketchTest, FoldingEqualsBuildingDirectly) {
  for_each_case([&](const Params& params, size_t size) {
    const Hashes hashes = awkward_hashes(random_, size);
    Params target = params;
    target.log2m = kMinLog2m + random_() % (params.log2m - kMinLog2m + 1);
    if (params.format() == 1) target.regwidth = 1 + random_() % params.regwidth;
    Arena arena;
    Sketch folded(&arena);
    const Stored stored = build(params, hashes);
    ASSERT_TRUE(convert(view_of(stored), target, &folded).ok());
    EXPECT_EQ(store(folded), build(target, hashes));
  });
}

TEST_P(SketchTest, MixedParametersGiveTheCoarsestInAnyOrder) {
  constexpr unsigned kCutoffs[] = {0, 3, 7, kAutoCutoff, kAutoCutoff};
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<Stored> parts;
    Hashes all;
    std::vector<Params> used;
    for (int part = 0; part < 4; ++part) {
      const unsigned log2m = 4 + random_() % 7;
      const Params params =
          trial % 2 == 0 ? xxh3(log2m) : caller(log2m, 2 + random_() % 5, kCutoffs[random_() % 5]);
      const Hashes hashes = random_hashes(random_, (part == 0) + random_() % (1U << random_() % 8));
      parts.push_back(build(params, hashes));
      all.insert(all.end(), hashes.begin(), hashes.end());
      if (!hashes.empty()) used.push_back(params);
    }
    Params lowest = used[0];
    for (const Params& params : used) lowest = coarsest(lowest, params);
    for (int order = 0; order < 4; ++order) {
      std::shuffle(parts.begin(), parts.end(), random_);
      ASSERT_EQ(unite(parts), build(lowest, all)) << "trial " << trial;
    }
  }
}

TEST_P(SketchTest, StateSurvivesSerializing) {
  for_each_case([&](const Params& params, size_t size) {
    Arena arena;
    Sketch sketch(&arena, params);
    const Hashes hashes = random_hashes(random_, size);
    for (const uint64_t hash : hashes) sketch.add(hash);
    Output state{&arena};
    state_codec::encode(sketch, &state);
    Sketch received(&arena);
    ASSERT_TRUE(state_codec::decode(state.bytes(), &received).ok());
    EXPECT_EQ(store(received), build(params, hashes));
    Sketch truncated(&arena);
    EXPECT_FALSE(state_codec::decode({state.block, state.size - 1}, &truncated).ok());
  });
}

HLL_FOR_EACH_KERNEL_SET(SketchTest);

TEST(Sketch, EmptyIsNeutralAndHashesDoNotMix) {
  for (const Params& a : varied_params()) {
    for (const Params& b : varied_params()) {
      const Stored filled = build(a, {0x123456789abcdef});
      const Stored empty = build(b, {});
      EXPECT_EQ(unite({filled, empty}), filled);
      EXPECT_EQ(unite({empty, filled}), filled);
      EXPECT_EQ(unite({empty, build(a, {})}), unite({build(a, {}), empty}));

      Arena arena;
      Sketch sketch(&arena, b);
      sketch.add(1);
      EXPECT_EQ(sketch.merge(view_of(filled)).fault,
                a.hash == b.hash ? Fault::kNone : Fault::kDifferentHashes);
    }
  }
}

TEST(Sketch, MemoryFollowsContent) {
  Random random(1);
  Arena arena;
  Sketch sketch(&arena, xxh3());
  for (int i = 0; i < 100000; ++i) sketch.add(12345);
  EXPECT_LE(sizeof sketch + arena.bytes_in_use(), 128U);
  for (size_t items = 1; items < 20000; ++items) {
    sketch.add(random());
    ASSERT_LE(arena.bytes_in_use(), std::min<size_t>(16384, 64 + 24 * items));
  }
}

// Unhashed numbers are not uniform, and some are made to collide in the table of repeats.
TEST(Sketch, SortsAnyHashes) {
  constexpr uint64_t kInverseOfGoldenRatio = 0xf1de83e19937733d;
  for (const uint64_t step : {uint64_t{1}, uint64_t{1} << 40U, UINT64_MAX, kInverseOfGoldenRatio}) {
    Hashes hashes;
    for (uint64_t i = 0; i < 100000; ++i) hashes.push_back(__builtin_bswap64(i % 60000 * step));
    const std::set<int64_t> expected(hashes.begin(), hashes.end());
    const Stored stored = build(caller(11, 5, kMaxCutoff), hashes);
    ASSERT_EQ(view_of(stored).count, expected.size());
    const uint8_t* item = view_of(stored).body.data;
    for (const int64_t hash : expected) {
      ASSERT_EQ(static_cast<int64_t>(load_be<uint64_t>(item)), hash);
      item += 8;
    }
  }
}

}  // namespace
}  // namespace hll::test
