// A numeric's stored form, which pg_upgrade keeps the same in every release: a 16-bit header, in
// the long form a 16-bit weight, and then base-10,000 digits with no zeros at either end.
#pragma once

#include "core/base/bytes.h"

#include "pg/support/pg.h"

namespace hll::pg {

struct StoredNumeric {
  static constexpr int kBase = 10000;
  static constexpr int kDecimalsInDigit = 4;
  static constexpr unsigned kNaN = 0xc000;
  static constexpr unsigned kPlusInfinity = 0xd000;

  unsigned header;
  // The rest is set only for a finite number.
  bool negative;
  int weight;  // The power of the base that the first digit stands for.
  int scale;   // How many decimals it shows.
  Bytes digits;

  static StoredNumeric of(Bytes stored) {
    constexpr unsigned kKindMask = 0xc000;
    constexpr unsigned kShort = 0x8000;
    constexpr unsigned kNegativeShort = 0x2000;
    constexpr unsigned kNegativeLong = 0x4000;
    const unsigned header = load_native<uint16>(stored.data);
    const Bytes rest = stored.from(sizeof(uint16));
    const auto bits = [=](unsigned mask) { return static_cast<int>(header & mask); };
    if (likely((header & kKindMask) == kShort)) {
      return {header, bits(kNegativeShort) != 0, bits(0x3f) - bits(0x40), bits(0x1f80) >> 7, rest};
    }
    if (header >= kNaN) return {header, false, 0, 0, rest};
    return {header, bits(kNegativeLong) != 0, load_native<int16>(rest.data), bits(~kKindMask),
            rest.from(sizeof(int16))};
  }

  bool is_finite() const { return header < kNaN; }
  int count() const { return static_cast<int>(digits.size / sizeof(int16)); }
  int lowest_power() const { return weight - count() + 1; }
  int digit_of_power(int power) const {
    const int i = weight - power;
    return i >= 0 && i < count() ? load_native<int16>(digits.data + i * sizeof(int16)) : 0;
  }
};

}  // namespace hll::pg
