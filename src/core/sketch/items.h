// The items of a small sketch, one type for each fold rule. They have the same bytes in memory as
// on disk, so lists merge by copying.
//
// A digest is what a family's hash function makes of a value. store() turns it into an item unless
// skips() says so, and place() gives the register of either. key() is the unsigned number by which
// lists are sorted.
#pragma once

#include "core/base/host.h"
#include "core/sketch/registers.h"

namespace hll {

// Format 1: the whole hash, big-endian, ordered as a signed number.
struct WholeHash {
  using Word = uint64_t;

  static bool skips(uint64_t /*hash*/) { return false; }
  static void store(uint8_t* to, uint64_t hash) { store_be(to, hash); }
  static Word key(const uint8_t* item) {
    constexpr Word kSignBit = Word{1} << 63U;
    return load_be<Word>(item) ^ kSignBit;
  }
  static Register place(uint64_t hash, Params params) {
    return capped_register(hash, params.log2m, (1U << params.regwidth) - 1);
  }
  static Register place(const uint8_t* item, Params params) {
    return place(load_be<Word>(item), params);
  }
};

// Format 2: a register at kTokenLog2m, as index << 6 | value, little-endian.
struct Token {
  using Word = uint32_t;
  static constexpr unsigned kValueBits = 6;

  static Word pack(Register entry) { return entry.index << kValueBits | entry.value; }
  static Register unpack(Word word) { return {word >> kValueBits, low_bits(word, kValueBits)}; }
  static Word key(const uint8_t* item) { return load_le<Word>(item); }
};

// Its digest is a 64-bit hash.
struct FoldingToken : Token {
  static bool skips(uint64_t /*hash*/) { return false; }
  static void store(uint8_t* to, uint64_t hash) {
    store_le(to, pack(full_register(hash, kTokenLog2m)));
  }
  static Register place(uint64_t hash, Params params) { return full_register(hash, params.log2m); }
  static Register place(const uint8_t* item, Params params) {
    return fold_register(unpack(key(item)), kTokenLog2m, params.log2m);
  }
};

// Its hash has more than 64 bits, so its digest is the token itself.
struct ValueKeepingToken : Token {
  // The digest of a value that the other system skips. It raises no register.
  static constexpr uint64_t kNothing = 0;

  static bool skips(uint64_t token) { return token == kNothing; }
  static void store(uint8_t* to, uint64_t token) { store_le(to, static_cast<Word>(token)); }
  static Register place(uint64_t token, Params params) {
    return fold_keeping_value(unpack(static_cast<Word>(token)), params.log2m);
  }
  static Register place(const uint8_t* item, Params params) { return place(key(item), params); }
};

// Calls `visit` with a value of the item type that these parameters use.
template <typename Visitor>
inline auto with_item_type(const Params& params, Visitor visit) {
  if (params.fold == Fold::kIndexToValue) return visit(FoldingToken{});
  if (params.fold == Fold::kCapped) return visit(WholeHash{});
  return visit(ValueKeepingToken{});
}

// Drops repeats, and returns how many items remain. Gives up, returning `count` with the set
// unchanged, once it has met more than `enough` distinct items.
size_t remove_repeats(const Params& params, uint8_t* items, size_t count, size_t enough,
                      Arena* arena);

// Sorts by key and drops repeats. Returns how many items remain.
size_t sort_distinct(const Params& params, uint8_t* items, size_t count, Arena* arena);

// The position of the first item that is not above the one before it, or `count`.
size_t first_disorder(const Params& params, const uint8_t* items, size_t count);

}  // namespace hll
