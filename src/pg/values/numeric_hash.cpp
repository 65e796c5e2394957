// Reads a numeric's stored form, which pg_upgrade keeps the same in every release: a 16-bit header,
// in the long form a 16-bit weight, and then base-10,000 digits with no zeros at either end.
// PostgreSQL's own output function takes ten times as long as the rest of the hash.
#include "core/hash/value_hash.h"

#include "pg/support/datum.h"
#include "pg/values/numeric_hash.h"

namespace hll::pg {
namespace {

constexpr unsigned kKindMask = 0xc000;
constexpr unsigned kNegativeLong = 0x4000;
constexpr unsigned kShort = 0x8000;
constexpr unsigned kNaN = 0xc000;
constexpr unsigned kPlusInfinity = 0xd000;
constexpr unsigned kShortSign = 0x2000;
constexpr int kBase = 10000;
constexpr int kDecimalsInDigit = 4;

struct Number {
  bool negative;
  int weight;  // The power of the base that the first digit stands for.
  Bytes digits;

  int count() const { return static_cast<int>(digits.size / sizeof(int16)); }
  int lowest_power() const { return weight - count() + 1; }
  int digit_of_power(int power) const {
    const int i = weight - power;
    return i >= 0 && i < count() ? load_native<int16>(digits.data + i * sizeof(int16)) : 0;
  }
};

Number parse_finite(unsigned header, Bytes rest) {
  if ((header & kKindMask) == kShort) {
    const int seven_bit_weight =
        static_cast<int>(header & 0x3fU) - static_cast<int>(header & 0x40U);
    return {(header & kShortSign) != 0, seven_bit_weight, rest};
  }
  return {(header & kKindMask) == kNegativeLong, load_native<int16>(rest.data),
          rest.from(sizeof(int16))};
}

bool fits_64_bits(const Number& number, int64_t* whole) {
  if (number.lowest_power() < 0) return false;
  *whole = 0;
  for (int power = number.weight; power >= 0; --power) {
    const int digit = number.digit_of_power(power);
    if (__builtin_mul_overflow(*whole, kBase, whole) ||
        __builtin_add_overflow(*whole, number.negative ? -digit : digit, whole)) {
      return false;
    }
  }
  return true;
}

// Of the decimal text, which has no exponent and no needless zeros.
uint64_t hash_decimal(const Number& number) {
  const int highest = std::max(number.weight, 0);
  const int lowest = std::min(number.lowest_power(), 0);
  // Room for a sign, the whole part, a point and the fraction.
  const size_t point = 1 + (highest + 1) * kDecimalsInDigit;
  const size_t size = point + 1 - lowest * kDecimalsInDigit;
  char small[128];
  char* const text = size <= sizeof small ? small : static_cast<char*>(palloc(size));
  std::fill_n(text, size, '0');
  text[point] = '.';
  for (int power = number.weight; power >= number.lowest_power(); --power) {
    char* const end = text + point - power * kDecimalsInDigit + (power < 0 ? 1 : 0);
    int digit = number.digit_of_power(power);
    for (int i = 1; i <= kDecimalsInDigit; ++i, digit /= 10) end[-i] = '0' + digit % 10;
  }

  size_t first = 1;
  while (first + 1 < point && text[first] == '0') ++first;
  if (number.negative) text[--first] = '-';
  size_t end = lowest < 0 ? size : point;
  while (end > point && text[end - 1] == '0') --end;
  const uint64_t hash = hash_bytes(ValueClass::kDecimal, text + first, end - first);
  if (text != small) pfree(text);
  return hash;
}

}  // namespace

uint64_t hash_numeric_value(Datum value) { return hash_numeric_bytes(bytes_of(value)); }

uint64_t hash_numeric_bytes(Bytes stored) {
  const unsigned header = load_native<uint16>(stored.data);
  if (header == kNaN) return hash_float(NAN);
  if (header > kNaN) return hash_float(header == kPlusInfinity ? INFINITY : -INFINITY);
  const Number number = parse_finite(header, stored.from(sizeof(uint16)));
  int64_t whole = 0;
  return fits_64_bits(number, &whole) ? hash_integer(whole) : hash_decimal(number);
}

}  // namespace hll::pg
