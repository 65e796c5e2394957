// Format 2's hash of a value: XXH3-64 of a canonical encoding, seeded with the value's class.
// Stored sketches depend on every bit, so nothing here may ever change. See docs/format.md.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cmath>

#include "core/base/bytes.h"

static_assert(XXH_VERSION_NUMBER >= 800, "XXH3's output is stable only from xxHash 0.8.0");

namespace hll {

enum class ValueClass : uint8_t {
  kInteger = 0,
  kFloat = 1,
  kDecimal = 2,
  kText = 3,
  kBytes = 4,
  kBoolean = 5,
  kUuid = 6,
  kTimestamp = 7,
  kFarDate = 8,
  kTime = 9,
  kTimeWithZone = 10,
  kInterval = 11,
  kInet = 12,
  kMacAddress = 13,
  kBits = 14,
  kMoney = 15,
  kNull = 16,
  kArray = 17,
  kRow = 18,
  kRange = 19,
  kMultirange = 20,
  kJsonNull = 21,
  kJsonArray = 22,
  kJsonObject = 23,
  kTransactionId = 24,
  kLogPosition = 25,
  kRowAddress = 26,
  kSearchVector = 27,
  kSearchQuery = 28,
};

inline uint64_t hash_bytes(ValueClass of, const void* data, size_t size) {
  return XXH3_64bits_withSeed(data, size, static_cast<uint64_t>(of));
}

// Flattened, so that XXH3's tests of the length fold away.
__attribute__((flatten)) inline uint64_t hash_word(ValueClass of, uint64_t word) {
  uint8_t bytes[8];
  store_le(bytes, word);
  return hash_bytes(of, bytes, sizeof bytes);
}

__attribute__((flatten)) inline uint64_t hash_pair(ValueClass of, uint64_t first, uint64_t second) {
  uint8_t bytes[16];
  store_le(bytes, first);
  store_le(bytes + 8, second);
  return hash_bytes(of, bytes, sizeof bytes);
}

inline uint64_t hash_null() { return hash_word(ValueClass::kNull, 0); }

inline uint64_t hash_integer(int64_t value) { return hash_word(ValueClass::kInteger, value); }

inline uint64_t hash_float(double value) {
  if (std::isnan(value)) return hash_word(ValueClass::kFloat, 0x7ff8000000000000);
  if (value >= -0x1p63 && value < 0x1p63) {
    const auto whole = static_cast<int64_t>(value);
    if (static_cast<double>(whole) == value) return hash_integer(whole);
  }
  return hash_word(ValueClass::kFloat, load_native<uint64_t>(reinterpret_cast<uint8_t*>(&value)));
}

// A value made of parts. Each is hashed by itself, so their boundaries cannot blur.
class HashChain {
 public:
  explicit HashChain(ValueClass of) : class_(of), hash_(hash_word(of, 0)) {}

  void add(uint64_t part) { hash_ = hash_pair(class_, hash_, part); }
  uint64_t hash() const { return hash_; }

 private:
  ValueClass class_;
  uint64_t hash_;
};

}  // namespace hll
