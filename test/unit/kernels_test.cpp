// Each kernel against the scalar one. Buffers have their exact size, so that ASan sees any overrun.
#include "unit/testing.h"

namespace hll::test {
namespace {

class KernelTest : public WithEachKernelSet {
 protected:
  static constexpr size_t kCounts[] = {64, 128, 256, 2048, 16384};
  static const Kernels& tested() { return *GetParam(); }

  Stored random_bytes(size_t count, unsigned lowest, unsigned highest) {
    Stored bytes(count);
    for (uint8_t& byte : bytes) byte = lowest + random_() % (highest - lowest + 1);
    return bytes;
  }

  static Stored split(const Kernels& kernels, const Stored& registers, unsigned base) {
    const auto outside = [&](uint8_t value) { return value < base || value >= base + kEscape; };
    Stored planes(
        3 * registers.size() / 8 + std::count_if(registers.begin(), registers.end(), outside),
        0xaa);
    kernels.split_planes(planes.data(), registers.data(), registers.size(), base);
    return planes;
  }

  static bool merge_planes(Stored* registers, const Stored& planes, unsigned base) {
    const size_t count = registers->size();
    return tested().merge_planes(registers->data(), planes.data(), count, base,
                                 bytes_of(planes).from(3 * count / 8));
  }
};

Stored maximum(Stored a, const Stored& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] = std::max(a[i], b[i]);
  return a;
}

TEST_P(KernelTest, MergesBytes) {
  for (const size_t count : kCounts) {
    Stored registers = random_bytes(count, 0, 255);
    const Stored source = random_bytes(count, 0, 255);
    const Stored expected = maximum(registers, source);
    tested().merge_bytes(registers.data(), source.data(), count);
    EXPECT_EQ(registers, expected);
  }
}

TEST_P(KernelTest, PacksAndMergesEveryWidth) {
  for (const size_t count : kCounts) {
    for (unsigned width = 1; width <= kMaxRegwidth; ++width) {
      const Stored source = random_bytes(count, 0, (1U << width) - 1);
      Stored packed(count * width / 8);
      Stored reference = packed;
      tested().pack(packed.data(), source.data(), count, width);
      kScalarKernels.pack(reference.data(), source.data(), count, width);
      EXPECT_EQ(packed, reference) << count << " of width " << width;

      Stored registers = random_bytes(count, 0, (1U << width) / 2);
      const Stored expected = maximum(registers, source);
      tested().merge_packed(registers.data(), reference.data(), count, width);
      EXPECT_EQ(registers, expected) << count << " of width " << width;
    }
  }
}

TEST_P(KernelTest, SplitsAndMergesPlanes) {
  // No exceptions, a few, most, and all.
  constexpr unsigned kRanges[][2] = {{5, 11}, {4, 11}, {0, 61}, {20, 61}};
  for (const size_t count : kCounts) {
    for (const auto& [lowest, highest] : kRanges) {
      const Stored source = random_bytes(count, lowest, highest);
      const Stored planes = split(kScalarKernels, source, 5);
      EXPECT_EQ(split(tested(), source, 5), planes);

      Stored registers = random_bytes(count, 0, 9);
      const Stored expected = maximum(registers, source);
      EXPECT_TRUE(merge_planes(&registers, planes, 5));
      EXPECT_EQ(registers, expected) << count << " from " << lowest << " to " << highest;
    }
  }
}

TEST_P(KernelTest, NoticesMissingAndSurplusExceptions) {
  Stored registers(256);
  const Stored planes = split(kScalarKernels, random_bytes(256, 0, 30), 5);
  for (size_t size = 3 * 256 / 8; size < planes.size() + 70; ++size) {
    Stored resized(size);
    std::copy_n(planes.begin(), std::min(size, planes.size()), resized.begin());
    EXPECT_EQ(merge_planes(&registers, resized, 5), size == planes.size()) << size;
  }
}

TEST_P(KernelTest, CountsValues) {
  constexpr unsigned kRanges[][2] = {{0, 0}, {7, 7}, {0, 1}, {3, 24}, {0, 60}, {57, 63}, {0, 255}};
  for (const size_t count : kCounts) {
    for (const auto& [lowest, highest] : kRanges) {
      const Stored registers = random_bytes(count, lowest, highest);
      std::vector<uint32_t> expected(kLevels);
      std::vector<uint32_t> counts = expected;
      for (const uint8_t value : registers) ++expected[std::min<size_t>(value, 63)];
      tested().count_values(counts.data(), registers.data(), count);
      EXPECT_EQ(counts, expected) << count << " from " << lowest << " to " << highest;
      EXPECT_EQ(tested().count_filled(registers.data(), count), count - expected[0]);
    }
  }
}

TEST_P(KernelTest, PartitionsAndInterleaves) {
  for (const size_t groups : {1, 3, 2048}) {
    for (const uint8_t bound : {0, 9, 128, 250}) {
      const Stored values = random_bytes(8 * groups, 0, 255);
      Stored marks(groups);
      Stored sides[2];
      for (size_t i = 0; i < values.size(); ++i) {
        const unsigned side = values[i] >= bound ? 1 : 0;
        marks[i / 8] |= side << i % 8;
        sides[side].push_back(values[i]);
      }

      Stored found_marks(groups);
      Stored lower(values.size());
      Stored higher(values.size());
      tested().partition(values.data(), groups, bound, found_marks.data(), lower.data(),
                         higher.data());
      EXPECT_EQ(found_marks, marks);
      EXPECT_TRUE(std::equal(sides[0].begin(), sides[0].end(), lower.begin()));
      EXPECT_TRUE(std::equal(sides[1].begin(), sides[1].end(), higher.begin()));

      Stored out(values.size());
      EXPECT_EQ(tested().interleave(out.data(), marks.data(), groups, lower.data(), higher.data()),
                sides[1].size());
      EXPECT_EQ(out, values);
    }
  }
}

HLL_FOR_EACH_KERNEL_SET(KernelTest);

}  // namespace
}  // namespace hll::test
