// Reading Rice-coded gaps between ascending positions: the low bits of every gap, and then the rest
// of each in unary.
#pragma once

#include "core/base/bit_stream.h"

namespace hll::rice {

struct Gaps {
  size_t count;  // At least 1.
  size_t range;
  unsigned low_bits;  // At least 1.
};

// Up to here gaps are so short that read_marks() takes several at a time.
constexpr unsigned kMostBitsByTable = 2;
constexpr size_t kSlack = 32;

// Sets a bit for each position. False if they overrun the range, though some that just pass it may
// show only as missing bits. `marks` has kSlack bytes to spare.
bool read_marks(BitReader* in, Gaps gaps, uint8_t* marks);

// Calls visit(i, position) for each position. False if they do not fit the range.
template <typename Visitor>
bool read_positions(BitReader* in, Gaps gaps, Visitor visit) {
  const size_t count = gaps.count;
  const unsigned bits = gaps.low_bits;
  BitReader lows = *in;
  BitReader highs{in->bytes, in->position + count * bits};
  const uint64_t mask = low_mask(bits);
  // A position is (where its unary code ends, less i) << bits, plus all low bits so far, plus i.
  size_t offset = 0;
  uint64_t low_word = 0;
  unsigned lows_left = 0;
  for (size_t i = 0; i < count; highs.position += kMostBitsAtOnce) {
    if (highs.bytes_read() > highs.bytes.size) return false;
    for (uint64_t ends = highs.peek(); ends != 0; ends &= ends - 1) {
      if (lows_left == 0) {
        lows_left = kMostBitsAtOnce / bits;
        low_word = lows.read(lows_left * bits);
      }
      const unsigned end = __builtin_ctzll(ends);
      offset += low_word & mask;
      low_word >>= bits;
      --lows_left;
      const size_t position = (size_t{end} << bits) + offset;
      if (position >= gaps.range) return false;
      visit(i, position);
      offset -= mask;
      if (++i < count) continue;
      in->position = highs.position + end + 1;
      return true;
    }
    offset += size_t{kMostBitsAtOnce} << bits;
  }
  return true;
}

}  // namespace hll::rice
