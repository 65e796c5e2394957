#include "pg/batch/rows/key_table.h"

extern "C" {
#include "port/pg_bitutils.h"
}

namespace hll::pg {
namespace {

constexpr int kFirstSlotBits = 6;
// Beyond this, slots and entries are mostly out of the nearest caches.
constexpr size_t kMostCachedEntries = 2048;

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
      memory_limit_(memory_limit),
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

void KeyTable::get_keys(int index, const Handle* handles, int count, bool has_nulls,
                        VectorBuffer* into) const {
  const size_t offset = words_offset_ + places_[index].datum * sizeof(uint64);
  for (int i = 0; i < count; ++i) {
    into->values[i] = *reinterpret_cast<Datum*>(at(handles[i]) + offset);
  }
  for (int i = 0; has_nulls && i < count; ++i) into->nulls[i] = key(at(handles[i]), index).isnull;
}

uint32 KeyTable::hash_of(Entry entry) const {
  uint64 hash = flags_of(entry);
  for (int w = 0; w < word_count_; ++w) hash = mixed(hash, words_of(entry)[w]);
  return hash;
}

void KeyTable::place(Handle handle, uint32 hash) {
  size_t slot = slot_of(hash, slot_shift_);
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

// A mispredicted second probe is most of a search's cost. So where memory allows, the table stays
// sparse, and a small one grows until the new entry has its first slot to itself.
bool KeyTable::wants_more_slots(uint32 hash) const {
  constexpr size_t kMostSlotsOfSmall = 4096;
  if (made_ + made_ / 2 > slot_mask_) return true;
  if (slot_count() * sizeof(uint32) * 16 > memory_limit_) return false;
  return made_ * (made_ < kMostCachedEntries ? 8 : 4) > slot_mask_ ||
         (slot_count() < kMostSlotsOfSmall && slots_[slot_of(hash, slot_shift_)] != 0);
}

KeyTable::Handle KeyTable::insert(const Vector* keys, int row, uint32 hash) {
  Assert(live_ == made_);
  while (wants_more_slots(hash)) resize_slots(32 - slot_shift_ + 1);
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
  place(last_, hash);
  return last_;
}

// Returns a bit for each key whose words are only a hash in some row.
uint32 KeyTable::reduce(Key* kinds, const Vector* keys, int count) {
  uint32 hashed_keys = 0;
  std::fill_n(null_keys_, count, 0);
  for (int k = 0; k < key_count_; ++k) {
    uint64* words = words_ + places_[k].first_word * kBatchRows;
    const int reduced = is_uniform(keys[k], count) ? 1 : count;
    hashed_keys |= uint32{kinds[k].reduce(keys[k], reduced, words)} << k;
    for (int w = 0; w < kinds[k].word_count(); ++w, words += kBatchRows) {
      std::fill(words + reduced, words + count, words[0]);
    }
    for (int row = 0; keys[k].nulls != nullptr && row < count; ++row) {
      null_keys_[row] |= static_cast<uint32>(keys[k].nulls[row]) << k;
    }
  }
  return hashed_keys;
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

template <int kWords>
pg_attribute_always_inline bool KeyTable::has_words(const char* entry, size_t words_offset,
                                                    int row) const {
  const auto* own = reinterpret_cast<const uint64*>(entry + words_offset);
  uint64 difference = reinterpret_cast<const uint32*>(own)[-1] ^ null_keys_[row];
  for (int w = 0; w < (kWords > 0 ? kWords : word_count_); ++w) {
    difference |= own[w] ^ words_[w * kBatchRows + row];
  }
  return difference == 0;
}

KeyTable::Handle KeyTable::search(const Vector* keys, int row, uint32 hash) const {
  for (size_t slot = slot_of(hash, slot_shift_); slots_[slot] != 0;
       slot = (slot + 1) & slot_mask_) {
    const Handle handle = slots_[slot] & handle_mask_;
    if ((slots_[slot] ^ hash) <= handle_mask_ && has_words<0>(at(handle), words_offset_, row) &&
        has_equal_values(at(handle), keys, row)) {
      return handle;
    }
  }
  return 0;
}

// These two give each row the entry that has its words, and return the rows that need a closer
// look. This one suits a small table that has nearly all keys.
template <int kWords>
Rows KeyTable::try_first_slots(int count, Entry* entries, uint16* unsettled) {
  const uint32* const slots = slots_;
  char* const* const chunks = chunks_;
  const int shift = slot_shift_;
  const uint32 handle_mask = handle_mask_;
  const size_t words_offset = words_offset_;
  int left = 0;
#pragma GCC unroll 2
  for (int row = 0; row < count; ++row) {
    const Handle handle = slots[slot_of(hash_of_words<kWords>(row), shift)] & handle_mask;
    Entry entry = at(chunks, handle);
    if (unlikely(!has_words<kWords>(entry, words_offset, row))) unsettled[left++] = row;
    handles_[row] = handle;
    entries[row] = entry;
  }
  return {unsettled, left};
}

// Each step is a loop of its own, so that its rows' cache misses overlap. No branch depends on
// whether a key is there.
template <int kWords>
Rows KeyTable::try_in_steps(int count, bool is_closed, Entry* entries, uint16* unsettled) {
  const uint32* const slots = slots_;
  char* const* const chunks = chunks_;
  const int shift = slot_shift_;
  const uint32 handle_mask = handle_mask_;
  const size_t words_offset = words_offset_;
  uint32 hashes[kBatchRows];
  for (int row = 0; row < count; ++row) {
    __builtin_prefetch(&slots[slot_of(hashes[row] = hash_of_words<kWords>(row), shift)]);
  }
  for (int row = 0; row < count; ++row) {
    size_t slot = slot_of(hashes[row], shift);
    while (unlikely(((slots[slot] ^ hashes[row]) & -uint32{slots[slot] != 0}) > handle_mask)) {
      slot = (slot + 1) & slot_mask_;
    }
    Entry entry = entries[row] = at(chunks, handles_[row] = slots[slot] & handle_mask);
    __builtin_prefetch(entry);
    __builtin_prefetch(entry + words_offset + sizeof(uint64) - 1);
  }
  int left = 0;
  for (int row = 0; row < count; ++row) {
    // Where there is no room, an empty slot is the answer.
    const bool is_settled =
        has_words<kWords>(entries[row], words_offset, row) | (is_closed & (handles_[row] == 0));
    if (unlikely(!is_settled)) unsettled[left++] = row;
  }
  return {unsettled, left};
}

template <int kWords>
int KeyTable::probe(const Vector* keys, int count, Room room, uint32 hashed_keys, Entry* entries) {
  const auto settle = [&](int row) {
    const uint32 hash = hash_of_words<kWords>(row);
    Handle handle = search(keys, row, hash);
    // The table only grows meanwhile, so a key that is refused once is refused to the end.
    if (handle == 0 && admits(room)) handle = insert(keys, row, hash);
    entries[row] = at(handles_[row] = handle);
  };
  const bool is_closed = !admits(room);
  const bool goes_in_steps = made_ > kMostCachedEntries || were_many_missing_;
  uint16 positions[kBatchRows];
  const Rows unsettled = goes_in_steps ? try_in_steps<kWords>(count, is_closed, entries, positions)
                                       : try_first_slots<kWords>(count, entries, positions);
  for (const int row : unsettled) settle(row);
  for (int k = 0; hashed_keys >> k != 0; ++k) {
    if ((hashed_keys >> k & 1U) == 0) continue;
    const uint64* words = words_ + places_[k].first_word * kBatchRows;
    for (const int row : Key::hashed_rows(words, count, positions)) {
      if (handles_[row] != 0 && !keys_[k].equal(key(entries[row], k).value, keys[k].values[row])) {
        settle(row);
      }
    }
  }
  int missing = 0;
  if (unsettled.count > 0 || hashed_keys != 0 || (goes_in_steps && is_closed)) {
    for (int row = 0; row < count; ++row) missing += int{handles_[row] == 0};
  }
  were_many_missing_ = missing * 8 > count;
  return missing;
}

int KeyTable::find_by(Key* kinds, const Vector* keys, int count, Room room, Entry* entries) {
  Assert(count > 0 && count <= kBatchRows);
  if (slots_ == nullptr) resize_slots(kFirstSlotBits);
  if (count > 1 &&
      std::all_of(keys, keys + key_count_, [=](Vector key) { return is_uniform(key, count); })) {
    const int missing = find_by(kinds, keys, 1, room, entries);
    std::fill_n(entries + 1, count - 1, entries[0]);
    std::fill_n(handles_ + 1, count - 1, handles_[0]);
    return missing * count;
  }
  were_all_equal_ = count == 1;
  const uint32 hashed_keys = reduce(kinds, keys, count);
  switch (word_count_) {
    case 1: return probe<1>(keys, count, room, hashed_keys, entries);
    case 2: return probe<2>(keys, count, room, hashed_keys, entries);
    case 3: return probe<3>(keys, count, room, hashed_keys, entries);
    case 4: return probe<4>(keys, count, room, hashed_keys, entries);
    case 5: return probe<5>(keys, count, room, hashed_keys, entries);
    default: return probe<0>(keys, count, room, hashed_keys, entries);
  }
}

}  // namespace hll::pg
