// The items of a small sketch. They have the same bytes in memory as on disk, so lists merge by
// copying. key() maps an item to the unsigned number by which lists are sorted.
#pragma once

#include "core/bytes.h"
#include "core/host.h"
#include "core/registers.h"

namespace hll {

// Format 1: the whole hash, big-endian, ordered as a signed number.
struct WholeHash {
  using Word = uint64_t;

  static void store(uint8_t* to, uint64_t hash) { store_be(to, hash); }
  static Word key(const uint8_t* item) {
    return load_be<Word>(item) ^ Word { 1 } << 63U;
  }
  static Register place(const uint8_t* item, unsigned log2m, unsigned max_value) {
    return capped_register(load_be<Word>(item), log2m, max_value);
  }
};

// Format 2: the register that the hash would set at log2m 26, as index << 6 | value, little-endian.
struct Token {
  using Word = uint32_t;
  static constexpr unsigned kLog2m = 26;
  static constexpr unsigned kValueBits = 6;
  static constexpr unsigned kMaxValue = 65 - kLog2m;

  static Word pack(Register entry) { return entry.index << kValueBits | entry.value; }
  static Register unpack(Word word) { return {word >> kValueBits, low_bits(word, kValueBits)}; }

  static void store(uint8_t* to, uint64_t hash) { store_le(to, pack(full_register(hash, kLog2m))); }
  static Word key(const uint8_t* item) { return load_le<Word>(item); }
  static Register place(const uint8_t* item, unsigned log2m, unsigned /*max_value*/) {
    return fold_register(unpack(key(item)), kLog2m, log2m);
  }
};

// Calls `visit` with a value of the item type that these parameters use.
template <typename Visitor>
auto with_item_type(const Params& params, Visitor visit) {
  return params.format() == 1 ? visit(WholeHash{}) : visit(Token{});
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
