#include "pg/batch/key_table.h"

extern "C" {
#include "port/pg_bitutils.h"
}

namespace hll::pg {
namespace {

constexpr int kFirstSlotBits = 6;
// Beyond this, slots and entries are mostly out of the nearest caches.
constexpr size_t kMostCachedEntries = 2048;

// Every bit of both arguments affects both halves of the result.
uint64 mixed(uint64 hash, uint64 word) {
  const uint64 product = (hash ^ word ^ word >> 32U) * 0xd6e8feb86659fd93;
  return product ^ product >> 32U;
}

MemoryContext new_context(size_t memory_limit) {
  const size_t block = std::clamp<size_t>(pg_prevpower2_64(memory_limit / 16),
                                          ALLOCSET_DEFAULT_INITSIZE, ALLOCSET_DEFAULT_MAXSIZE);
  return AllocSetContextCreate(CurrentMemoryContext, "hll keys", ALLOCSET_DEFAULT_MINSIZE,
                               ALLOCSET_DEFAULT_INITSIZE, block);
}

// As a rounded time is, in a table whose rows came in the order of their times.
bool is_uniform(Vector column, int count) {
  if (column.nulls != nullptr || column.values[0] != column.values[count - 1]) return false;
  return std::memcmp(column.values, column.values + 1, (count - 1) * sizeof(Datum)) == 0;
}

}  // namespace

KeyTable::KeyTable(Key* keys, int key_count, size_t own_bytes, size_t memory_limit)
    : keys_(keys),
      key_count_(key_count),
      places_(allocate_zeroed<Place>(key_count)),
      words_offset_(MAXALIGN(own_bytes + sizeof(uint32))),
      context_(new_context(memory_limit)) {
  Assert(key_count <= kMostKeys);
  for (int k = 0; k < key_count; ++k) {
    places_[k] = {word_count_, word_count_};
    word_count_ += keys[k].word_count();
  }
  int words = word_count_;
  for (int k = 0; k < key_count; ++k) {
    if (!keys[k].is_word()) places_[k].datum = words++;
  }
  entry_words_ = words_offset_ / sizeof(uint64) + words;
  blank_ = allocate_zeroed<char>(entry_words_ * sizeof(uint64));
  flags_of(blank_) = kEvicted;
  words_ = allocate<uint64>(current_arena(), word_count_ * kBatchRows);
}

void KeyTable::clear() {
  MemoryContextReset(context_);
  slots_ = nullptr;
  chunks_ = nullptr;
  made_ = live_ = last_ = 0;
}

KeyTable::Handle KeyTable::next_place(Handle handle) const {
  const bool fits = handle != 0 && handle % kChunkWords + 2 * entry_words_ <= kChunkWords;
  return fits ? handle + entry_words_ : (handle / kChunkWords + 1) * kChunkWords;
}

KeyTable::Handle KeyTable::skip_evicted(Handle handle) const {
  while (handle != 0 && (flags_of(at(handle)) & kEvicted) != 0) handle = next_made(handle);
  return handle;
}

void KeyTable::evict(Entry entry) {
  flags_of(entry) |= kEvicted;
  --live_;
}

uint32 KeyTable::hash_of(Entry entry) const {
  uint64 hash = flags_of(entry);
  for (int w = 0; w < word_count_; ++w) hash = mixed(hash, words_of(entry)[w]);
  return hash;
}

void KeyTable::place(Handle handle, uint32 hash) {
  size_t slot = slot_of(hash);
  while (slots_[slot] != 0) slot = (slot + 1) & slot_mask_;
  slots_[slot] = (hash & ~handle_mask_) | handle;
}

void KeyTable::resize_slots(int bits) {
  slot_shift_ = 32 - bits;
  slot_mask_ = (size_t{1} << bits) - 1;
  const size_t entries_in_chunk = std::max<size_t>(kChunkWords / entry_words_, 1);
  const size_t chunks = slot_mask_ / entries_in_chunk + 2;
  handle_mask_ = std::min<uint64>(pg_nextpower2_64(chunks * kChunkWords) - 1, PG_INT32_MAX);
  if (slots_ == nullptr) {
    chunks_ = allocate<char*>(arena_of(context_), chunks);
    chunks_[0] = blank_;
  } else {
    pfree(slots_);
    chunks_ = static_cast<char**>(repalloc_huge(chunks_, chunks * sizeof(char*)));
  }
  slots_ = static_cast<uint32*>(MemoryContextAllocExtended(
      context_, (slot_mask_ + 1) * sizeof(uint32), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO));
  for (Handle each = first(); each != 0; each = after(each)) place(each, hash_of(at(each)));
}

bool KeyTable::admits(Room room) const {
  if (made_ == 0) return room.bytes > 0;
  return memory() < room.bytes && made_ < room.entries && last_ < PG_INT32_MAX - kChunkWords;
}

KeyTable::Handle KeyTable::insert(const Vector* keys, int row) {
  Assert(live_ == made_);
  // Small tables stay sparser, since there a mispredicted second probe is most of the cost.
  if ((made_ < kMostCachedEntries ? made_ * 8 : made_ + made_ / 2) > slot_mask_) {
    resize_slots(32 - slot_shift_ + 1);
  }
  last_ = next_place(last_);
  if (last_ % kChunkWords == 0) {
    chunks_[last_ / kChunkWords] = allocate<char>(
        arena_of(context_), std::max<size_t>(kChunkWords, entry_words_) * sizeof(uint64));
  }
  Entry entry = at(last_);
  std::memcpy(entry, blank_, entry_words_ * sizeof(uint64));
  flags_of(entry) = null_keys_[row];
  for (int w = 0; w < word_count_; ++w) words_of(entry)[w] = words_[w * kBatchRows + row];
  for (int k = 0; k < key_count_; ++k) {
    if (keys_[k].is_word() || keys[k].is_null(row)) continue;
    words_of(entry)[places_[k].datum] = keys_[k].copy(keys[k].values[row], context_);
  }
  ++made_;
  ++live_;
  place(last_, hashes_[row]);
  return last_;
}

// Returns whether any key's words are only a hash.
bool KeyTable::reduce(Key* kinds, const Vector* keys, int count) {
  bool has_hashes = false;
  std::fill_n(null_keys_, count, 0);
  for (int k = 0; k < key_count_; ++k) {
    uint64* words = words_ + places_[k].first_word * kBatchRows;
    const int reduced = is_uniform(keys[k], count) ? 1 : count;
    has_hashes |= kinds[k].reduce(keys[k], reduced, words);
    for (int w = 0; w < kinds[k].word_count(); ++w, words += kBatchRows) {
      std::fill(words + reduced, words + count, words[0]);
    }
    for (int row = 0; keys[k].nulls != nullptr && row < count; ++row) {
      null_keys_[row] |= static_cast<uint32>(keys[k].nulls[row]) << k;
    }
  }
  return has_hashes;
}

bool KeyTable::has_equal_values(Entry entry, const Vector* keys, int row) const {
  for (int k = 0; k < key_count_; ++k) {
    if (keys_[k].is_hash(words_of(entry)[places_[k].first_word]) &&
        !keys_[k].equal(key(entry, k).value, keys[k].values[row])) {
      return false;
    }
  }
  return true;
}

KeyTable::Handle KeyTable::search(const Vector* keys, int row) const {
  for (size_t slot = slot_of(hashes_[row]); slots_[slot] != 0; slot = (slot + 1) & slot_mask_) {
    if ((slots_[slot] ^ hashes_[row]) > handle_mask_) continue;
    Entry entry = at(slots_[slot] & handle_mask_);
    bool matches = flags_of(entry) == null_keys_[row];
    for (int w = 0; w < word_count_; ++w) {
      matches &= words_of(entry)[w] == words_[w * kBatchRows + row];
    }
    if (matches && has_equal_values(entry, keys, row)) return slots_[slot] & handle_mask_;
  }
  return 0;
}

// Each step is a loop of its own, so that its rows' cache misses overlap. kWords is the number of
// words, or 0 for any.
template <int kWords>
int KeyTable::probe(const Vector* keys, int count, Room room, bool has_hashes, Entry* entries) {
  const int word_count = kWords > 0 ? kWords : word_count_;
  const uint64* const words = words_;
  const uint32* const slots = slots_;
  const uint32 handle_mask = handle_mask_;
  const size_t words_offset = words_offset_;
  const bool is_large = made_ > kMostCachedEntries;
  for (int row = 0; row < count; ++row) {
    uint64 hash = null_keys_[row];
    for (int w = 0; w < word_count; ++w) hash = mixed(hash, words[w * kBatchRows + row]);
    hashes_[row] = hash;
    if (is_large) __builtin_prefetch(&slots[slot_of(hash)]);
  }
  for (int row = 0; row < count; ++row) {
    size_t slot = slot_of(hashes_[row]);
    while (unlikely((slots[slot] ^ hashes_[row]) > handle_mask) && slots[slot] != 0) {
      slot = (slot + 1) & slot_mask_;
    }
    entries[row] = at(handles_[row] = slots[slot] & handle_mask);
    if (!is_large) continue;
    __builtin_prefetch(entries[row]);
    __builtin_prefetch(entries[row] + words_offset + (word_count - 1) * sizeof(uint64));
  }
  uint16 positions[kBatchRows];
  const Rows unmatched = Rows::first(count).where(positions, [&](int row) {
    const auto* own = reinterpret_cast<const uint64*>(entries[row] + words_offset);
    uint64 difference = reinterpret_cast<const uint32*>(own)[-1] ^ null_keys_[row];
    for (int w = 0; w < word_count; ++w) difference |= own[w] ^ words[w * kBatchRows + row];
    return has_hashes ? difference != 0 || !has_equal_values(entries[row], keys, row)
                      : difference != 0;
  });

  int missing = 0;
  const size_t made_before = made_;
  for (const int row : unmatched) {
    Handle& handle = handles_[row];
    if (handle != 0 || made_ != made_before) handle = search(keys, row);
    // The table only grows in this loop, so a key that is refused once is refused to the end.
    if (handle == 0 && admits(room)) handle = insert(keys, row);
    entries[row] = handle == 0 ? nullptr : at(handle);
    missing += int{handle == 0};
  }
  return missing;
}

int KeyTable::find_by(Key* kinds, const Vector* keys, int count, Room room, Entry* entries) {
  Assert(count > 0 && count <= kBatchRows);
  if (slots_ == nullptr) resize_slots(kFirstSlotBits);
  if (count > 1 &&
      std::all_of(keys, keys + key_count_, [=](Vector key) { return is_uniform(key, count); })) {
    const int missing = find_by(kinds, keys, 1, room, entries);
    std::fill_n(entries + 1, count - 1, entries[0]);
    std::fill_n(hashes_ + 1, count - 1, hashes_[0]);
    std::fill_n(handles_ + 1, count - 1, handles_[0]);
    return missing * count;
  }
  were_all_equal_ = count == 1;
  const bool has_hashes = reduce(kinds, keys, count);
  switch (word_count_) {
    case 1: return probe<1>(keys, count, room, has_hashes, entries);
    case 2: return probe<2>(keys, count, room, has_hashes, entries);
    case 3: return probe<3>(keys, count, room, has_hashes, entries);
    case 4: return probe<4>(keys, count, room, has_hashes, entries);
    case 5: return probe<5>(keys, count, room, has_hashes, entries);
    default: return probe<0>(keys, count, room, has_hashes, entries);
  }
}

}  // namespace hll::pg
