// A hash table of distinct keys, which is searched for a batch at a time. Groups, joins, IN lists
// and remembered results are all kept in one.
#pragma once

#include "pg/batch/rows/key.h"

namespace hll::pg {

class KeyTable {
 public:
  // It starts with bytes that the caller uses as it likes, and stays where it is.
  using Entry = char*;
  // The same in half the space. It is never 0, and its highest bit is free.
  using Handle = uint32;

  static constexpr int kMostKeys = 31;

  // It allocates in blocks that are small beside `memory_limit`, but does not keep to it by itself.
  KeyTable(Key* keys, int key_count, size_t own_bytes, size_t memory_limit);

  // What the caller's bytes of a new entry are copied from. They start as zeros.
  Entry blank() const { return blank_; }

  // New entries are made while the table is below both. An empty one takes one unless `bytes` is 0.
  struct Room {
    size_t bytes;
    size_t entries;
  };
  static constexpr Room kUnlimited{SIZE_MAX, SIZE_MAX};
  static constexpr Room kClosed{0, 0};

  // Finds or makes each row's entry. Where there is no room for one, the row gets blank(), and the
  // handle 0. Returns how many such there are. NULL keys are equal.
  int find(const Vector* keys, int count, Room room, Entry* entries) {
    return find_by(keys_, keys, count, room, entries);
  }
  // The same for keys of other types, whose words must be comparable with the table's.
  int find_by(Key* kinds, const Vector* keys, int count, Room room, Entry* entries);
  // Of the last search:
  uint32 hash_of_row(int row) const { return hash_of_words<0>(were_all_equal_ ? 0 : row); }
  Handle handle_of_row(int row) const { return handles_[row]; }
  bool were_all_equal() const { return were_all_equal_; }

  Entry at(Handle handle) const { return at(chunks_, handle); }
  NullableDatum key(Entry entry, int index) const {
    return {static_cast<Datum>(words_of(entry)[places_[index].datum]),
            (flags_of(entry) >> index & 1U) != 0};
  }
  // The same of many entries. It sets no NULL flags unless `has_nulls`.
  void get_keys(int index, const Handle* handles, int count, bool has_nulls,
                VectorBuffer* into) const;
  uint32 hash_of(Entry entry) const;

  // In the order in which they were made; 0 after the last.
  Handle first() const { return skip_evicted(made_ == 0 ? 0 : kChunkWords); }
  Handle after(Handle handle) const { return skip_evicted(next_made(handle)); }

  // From now on the entry is not found. None may be made after this.
  void evict(Entry entry);

  size_t size() const { return live_; }
  size_t slot_count() const { return slot_mask_ + 1; }
  MemoryContext context() const { return context_; }
  size_t memory() const { return context_->mem_allocated; }
  void clear();

 private:
  // A handle counts words, as if the chunks of entries lay end to end.
  static constexpr Handle kChunkWords = 256;
  // An entry's flags have this, and a bit for each key that is NULL.
  static constexpr uint32 kEvicted = 1U << kMostKeys;

  // Among an entry's words.
  struct Place {
    int first_word;
    int datum;
  };

  // Every bit of both arguments affects the low half of the result.
  static uint64 mixed(uint64 hash, uint64 word) {
    const uint128 product = uint128{hash ^ word} * 0xd6e8feb86659fd93;
    return static_cast<uint64>(product ^ product >> 64U);
  }
  uint64* words_of(Entry entry) const { return reinterpret_cast<uint64*>(entry + words_offset_); }
  uint32& flags_of(Entry entry) const { return reinterpret_cast<uint32*>(words_of(entry))[-1]; }
  // The records of a spill file share the hash's low bits, so a slot is chosen by all of its bits.
  static size_t slot_of(uint32 hash, int shift) { return hash * 0x9e3779b1U >> shift; }
  static Entry at(char* const* chunks, Handle handle) {
    return chunks[handle / kChunkWords] + handle % kChunkWords * sizeof(uint64);
  }
  Handle next_place(Handle handle) const;
  Handle next_made(Handle handle) const { return handle == last_ ? 0 : next_place(handle); }
  Handle skip_evicted(Handle handle) const;

  uint32 reduce(Key* kinds, const Vector* keys, int count);
  // In these, kWords is the number of words, or 0 for any.
  template <int kWords>
  uint32 hash_of_words(int row) const {
    uint64 hash = null_keys_[row];
    for (int w = 0; w < (kWords > 0 ? kWords : word_count_); ++w) {
      hash = mixed(hash, words_[w * kBatchRows + row]);
    }
    return hash;
  }
  template <int kWords>
  bool has_words(const char* entry, size_t words_offset, int row) const;
  template <int kWords>
  Rows try_first_slots(int count, Entry* entries, uint16* unsettled);
  template <int kWords>
  Rows try_in_steps(int count, bool is_closed, Entry* entries, uint16* unsettled);
  template <int kWords>
  int probe(const Vector* keys, int count, Room room, uint32 hashed_keys, Entry* entries);
  bool has_equal_values(Entry entry, const Vector* keys, int row) const;
  Handle search(const Vector* keys, int row, uint32 hash) const;
  bool admits(Room room) const;
  bool wants_more_slots(uint32 hash) const;
  Handle insert(const Vector* keys, int row, uint32 hash);
  void place(Handle handle, uint32 hash);
  void resize_slots(int bits);

  Key* keys_;
  int key_count_;
  int word_count_ = 0;  // Those that are compared. The Datums of some keys follow them.
  Place* places_;
  size_t words_offset_;
  size_t entry_words_;
  Entry blank_;
  size_t memory_limit_;
  MemoryContext context_;

  // A slot has a handle in its low bits, and above them the high bits of the entry's hash.
  uint32* slots_ = nullptr;
  int slot_shift_ = 32;
  size_t slot_mask_ = 0;
  uint32 handle_mask_ = 0;
  char** chunks_ = nullptr;  // The first is the blank entry, which matches no row.
  size_t made_ = 0;
  size_t live_ = 0;
  Handle last_ = 0;

  // Of the batch: kBatchRows for each of an entry's words.
  uint64* words_;
  uint32 null_keys_[kBatchRows];
  Handle handles_[kBatchRows];
  bool were_all_equal_ = false;
  bool were_many_missing_ = false;
};

}  // namespace hll::pg
