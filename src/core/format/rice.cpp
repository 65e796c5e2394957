#include "core/format/rice.h"

namespace hll::rice {
namespace {

// What a few bits of the unary stream stand for, given the low bits that they could call for.
template <unsigned kLowBits>
struct Steps {
  static constexpr unsigned kIndexBits = 12;
  static constexpr unsigned kUnaryBits = kIndexBits / (1 + kLowBits);
  static constexpr unsigned kInWord = kMostBitsAtOnce / (kUnaryBits * kLowBits);

  struct Step {
    uint16_t marks;
    uint8_t length;
  };
  Step steps[1U << kIndexBits]{};
  uint8_t ends[1U << kUnaryBits]{};

  constexpr Steps() {
    for (unsigned index = 0; index < 1U << kIndexBits; ++index) {
      Step& step = steps[index];
      for (unsigned bit = 0, lows = index >> kUnaryBits; bit < kUnaryBits; ++bit) {
        if ((index >> bit & 1U) == 0) {
          step.length += 1U << kLowBits;
          continue;
        }
        step.length += lows % (1U << kLowBits);
        step.marks |= 1U << step.length++;
        lows >>= kLowBits;
        if (index < 1U << kUnaryBits) ++ends[index];
      }
    }
  }
};

template <unsigned kLowBits>
bool read_by_table(BitReader* in, Gaps gaps, uint8_t* marks) {
  using Table = Steps<kLowBits>;
  static constexpr Table kTable;
  BitReader lows = *in;
  BitReader highs{in->bytes, in->position + gaps.count * kLowBits};
  size_t written = 0;
  uint64_t pending = 0;  // The marks of the byte that is being filled.
  const auto append = [&](unsigned unary, uint64_t low_word) {
    const auto step =
        kTable.steps[(unary | low_word << Table::kUnaryBits) & low_mask(Table::kIndexBits)];
    const unsigned filled = written % 8;
    pending |= uint64_t{step.marks} << filled;
    store_le(marks + written / 8, pending);
    written += step.length;
    pending >>= (filled + step.length) & ~7U;
  };
  for (size_t left = gaps.count; written <= gaps.range;
       highs.position += Table::kInWord * Table::kUnaryBits) {
    uint64_t high_word = highs.peek();
    uint64_t low_word = lows.peek();
#pragma GCC unroll 9
    for (unsigned i = 0; i < Table::kInWord; ++i, high_word >>= Table::kUnaryBits) {
      const unsigned unary = high_word & low_mask(Table::kUnaryBits);
      const unsigned ends = kTable.ends[unary];
      if (ends >= left) {
        // What follows the last gap is something else.
        unsigned used = 1;
        while (kTable.ends[unary & low_mask(used)] < left) ++used;
        append(unary & low_mask(used), low_word);
        in->position = highs.position + size_t{i} * Table::kUnaryBits + used;
        return true;
      }
      append(unary, low_word);
      low_word >>= ends * kLowBits;
      lows.position += size_t{ends} * kLowBits;
      left -= ends;
    }
  }
  return false;
}

}  // namespace

bool read_marks(BitReader* in, Gaps gaps, uint8_t* marks) {
  std::memset(marks, 0, gaps.range / 8 + 1);
  if (gaps.low_bits == 1) return read_by_table<1>(in, gaps, marks);
  if (gaps.low_bits == 2) return read_by_table<2>(in, gaps, marks);
  return read_positions(
      in, gaps, [=](size_t /*i*/, size_t position) { marks[position / 8] |= 1U << position % 8; });
}

}  // namespace hll::rice
