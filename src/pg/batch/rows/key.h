// A column that rows are looked up by, reduced to one or two 64-bit words a row. Equal values have
// equal words. For numbers, times and short strings the reverse holds too, so the words are all
// that is compared.
#pragma once

#include "core/base/bytes.h"

#include "pg/batch/rows/batch.h"

namespace hll::pg {

class ValueHasher;

class Key {
 public:
  // `equality` is a hashable operator.
  Key(Oid type, Oid equality, Oid collation);
  // Values are equal only if they are stored alike, so that no function can tell them apart.
  explicit Key(Oid type);
  // One of those for each expression.
  static Key* for_images_of(const List* expressions);

  // Whether Keys of these two types can be matched with each other under that operator.
  static bool can_match(Oid equality, Oid left, Oid right);

  Storage storage() const { return storage_; }
  int word_count() const { return kind_ <= Kind::kFloat || kind_ == Kind::kOther ? 1 : 2; }
  // Whether the word is the value itself.
  bool is_word() const { return kind_ == Kind::kWord; }

  // Writes kBatchRows words for each of word_count(). A NULL's are 0. Returns whether any row's are
  // only a hash.
  bool reduce(Vector column, int count, uint64* words);

  bool is_hash(uint64 first_word) const {
    return kind_ > Kind::kUuid && (first_word & kHashMark) != 0;
  }
  // For a key that reduce() has found hashes in.
  static Rows hashed_rows(const uint64* words, int count, uint16* positions) {
    return Rows::first(count).where(positions, [=](int row) { return words[row] >= kHashMark; });
  }
  // For values with the same words, where those are a hash.
  bool equal(Datum a, Datum b);

  // A copy for a table to keep.
  Datum copy(Datum value, MemoryContext context) const;

 private:
  enum class Kind : uint8_t { kWord, kFloat, kUuid, kNumeric, kText, kPaddedText, kImage, kOther };
  static constexpr uint64 kHashMark = uint64{1} << 63U;

  struct Words {
    uint64 first;
    uint64 second;
  };

  static Kind kind_of(Oid equality, Oid collation);
  template <Kind kKind>
  Bytes compared_bytes(Datum value) const;
  template <Kind kKind>
  static bool is_detoasted(Datum value) {
    return kKind != Kind::kImage && is_toasted(value);
  }
  template <Kind kKind>
  Words words_of(Datum value);
  template <Kind kKind>
  bool reduce_each(Vector column, int count, uint64* words);

  Storage storage_;
  Kind kind_;
  Oid collation_ = InvalidOid;
  ValueHasher* hasher_ = nullptr;  // If null, `hash_` is used.
  FmgrInfo hash_{};
  FmgrInfo equal_{};
};

}  // namespace hll::pg
