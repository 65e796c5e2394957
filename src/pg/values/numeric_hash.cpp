// The hash reads a numeric's stored form, since PostgreSQL's own output function takes ten times as
// long as the rest of the work.
#include "core/hash/value_hash.h"

#include "pg/support/datum.h"
#include "pg/values/numeric_hash.h"
#include "pg/values/stored_numeric.h"

namespace hll::pg {
namespace {

constexpr int kDecimalsInDigit = StoredNumeric::kDecimalsInDigit;

bool fits_64_bits(const StoredNumeric& number, int64_t* whole) {
  if (number.lowest_power() < 0) return false;
  *whole = 0;
  for (int power = number.weight; power >= 0; --power) {
    const int digit = number.digit_of_power(power);
    if (__builtin_mul_overflow(*whole, StoredNumeric::kBase, whole) ||
        __builtin_add_overflow(*whole, number.negative ? -digit : digit, whole)) {
      return false;
    }
  }
  return true;
}

// Of the decimal text, which has no exponent and no needless zeros.
uint64_t hash_decimal(const StoredNumeric& number) {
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
  const StoredNumeric number = StoredNumeric::of(stored);
  if (number.header == StoredNumeric::kNaN) return hash_float(NAN);
  if (!number.is_finite()) {
    return hash_float(number.header == StoredNumeric::kPlusInfinity ? INFINITY : -INFINITY);
  }
  int64_t whole = 0;
  return fits_64_bits(number, &whole) ? hash_integer(whole) : hash_decimal(number);
}

}  // namespace hll::pg
