// The hash families. Sketches of different families never merge, unless one is BigQuery's without a
// type. All else that depends on whose hash a sketch has is a column of this table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>

namespace hll {

// These numbers are stored in format 2.
enum class Hash : uint8_t {
  kCaller = 0,
  kXxh3 = 1,
  kRedis = 2,
  kDataSketches = 3,
  kTrino = 4,
  kBigQueryInteger = 5,
  kBigQueryString = 6,
  kBigQueryInt32 = 7,
  kBigQueryUntyped = 8,
};

// How a hash reaches a register, and so what a lower log2m does to it.
enum class Fold : uint8_t {
  // Format 1. As the next, but values are capped by regwidth, and list items are whole hashes.
  kCapped,
  // The value comes from the bits above the index, so the index bits that go become value bits.
  kIndexToValue,
  // The value comes from bits of its own, and stays.
  kKeepValue,
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the table reads best with its id first.
struct HashFamily {
  Hash id;
  const char* name;
  const char* made_by;
  Fold fold;
  // The highest value of a token. Format 1 takes this and the list limit from its parameters.
  uint8_t highest_value;
  // The list limit, in tokens for every 64 registers.
  uint8_t list_limit;
  // The log2m at which counts keep their bias, to match the other system's. 0 for none.
  uint8_t biased_at_log2m;
  // BigQuery's families share one hash function, and differ in the type of their values. Only their
  // lists can hold prefixes.
  bool is_bigquery = false;
};

// Seven tokens are 3.5 bits a register: about what the dense encoding takes at its largest. Redis
// keeps only registers, and the same set must give the same bytes here and there.
inline constexpr HashFamily kHashFamilies[] = {
    {Hash::kCaller, "caller", "hll_add_agg or hll_add", Fold::kCapped, 0, 0, 0},
    {Hash::kXxh3, "xxh3", "hll_agg or hll_of", Fold::kIndexToValue, 39, 7, 0},
    {Hash::kRedis, "redis", "Redis or hll_redis_agg", Fold::kIndexToValue, 39, 0, 14},
    {Hash::kDataSketches, "datasketches", "DataSketches or hll_datasketches_agg", Fold::kKeepValue,
     63, 7, 0},
    {Hash::kTrino, "trino", "Trino or hll_trino_agg", Fold::kIndexToValue, 39, 7, 0},
    {Hash::kBigQueryInteger, "bigquery_integer", "integers in BigQuery or hll_bigquery_agg",
     Fold::kIndexToValue, 39, 7, 0, true},
    {Hash::kBigQueryString, "bigquery_string", "strings or bytes in BigQuery or hll_bigquery_agg",
     Fold::kIndexToValue, 39, 7, 0, true},
    {Hash::kBigQueryInt32, "bigquery_int32", "32-bit integers in ZetaSketch", Fold::kIndexToValue,
     39, 7, 0, true},
    {Hash::kBigQueryUntyped, "bigquery_untyped", "values of an unknown type in ZetaSketch",
     Fold::kIndexToValue, 39, 7, 0, true},
};

constexpr bool is_hash_id(unsigned id) { return id < std::size(kHashFamilies); }
constexpr const HashFamily& family_of(Hash hash) {
  return kHashFamilies[static_cast<size_t>(hash)];
}

static_assert(
    [] {
      for (const HashFamily& family : kHashFamilies) {
        if (&family_of(family.id) != &family) return false;
      }
      return true;
    }(),
    "the rows are in the order of their ids");

}  // namespace hll
