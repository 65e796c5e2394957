// A numeric's stored form, which pg_upgrade keeps the same in every release: a 16-bit header, in
// the long form a 16-bit weight, and then base-10,000 digits with no zeros at either end.
#pragma once

#include "pg/support/varlena.h"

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

  // A unit is 10^-kDecimalsOfUnit.
  static constexpr int kDecimalsOfUnit = 16;
  // Gives the number in units. False if it is not finite, if it has over four digits, or if its
  // last digit stands for less than a unit or for more than 10^4.
  pg_attribute_always_inline bool find_units(int128* units) const {
    constexpr int kMostDigits = 4;
    static constexpr int64 kPowers[] = {1, 10000, 100000000, 1000000000000, 10000000000000000};
    const unsigned shift = lowest_power() + kMostDigits;
    if (unlikely(!is_finite() || count() > kMostDigits || shift > kMostDigits + 1)) return false;
    // The last digit is in the highest bits, and there are zeros before the first.
    const uint64 all = word_of_tail(digits);
    int64 whole = 0;
    for (int i = 0; i < kMostDigits; ++i) {
      const auto digit = static_cast<uint16>(all >> 16 * i);
      whole +=
          kPowers[kMostDigits - 1 - i] * (kLittleEndianHost ? digit : __builtin_bswap16(digit));
    }
    whole *= negative ? -1 : 1;
    *units = likely(shift <= kMostDigits) ? int128{whole} * kPowers[shift]
                                          : int128{whole} * kPowers[kMostDigits] * kBase;
    return true;
  }

  int digit_of_power(int power) const {
    const int i = weight - power;
    return i >= 0 && i < count() ? load_native<int16>(digits.data + i * sizeof(int16)) : 0;
  }
};

}  // namespace hll::pg
