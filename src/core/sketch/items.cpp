#include "core/sketch/items.h"

namespace hll {
namespace {

unsigned bits_to_hold(size_t count) { return 64 - __builtin_clzll(count | 1U); }

template <typename Item>
typename Item::Word key_of(const typename Item::Word& word) {
  return Item::key(reinterpret_cast<const uint8_t*>(&word));
}

// Hashes are uniform, so spreading them over about one bucket each leaves little for an insertion
// sort to do. Returns false, having changed nothing, for items that are not uniform.
template <typename Item, typename Word>
bool bucket_sort(Word* words, size_t count, Arena* arena) {
  constexpr uint32_t kMostInBucket = 48;
  const unsigned bits = bits_to_hold(count);
  const unsigned shift = 8 * sizeof(Word) - bits;
  const size_t buckets = size_t{1} << bits;

  auto* starts = allocate<uint32_t>(arena, buckets);
  std::fill_n(starts, buckets, 0);
  for (size_t i = 0; i < count; ++i) ++starts[key_of<Item>(words[i]) >> shift];
  uint32_t total = 0;
  uint32_t fullest = 0;
  for (size_t bucket = 0; bucket < buckets; ++bucket) {
    const uint32_t size = starts[bucket];
    starts[bucket] = total;
    total += size;
    fullest = std::max(fullest, size);
  }

  if (fullest <= kMostInBucket) {
    auto* spread = allocate<Word>(arena, count);
    for (size_t i = 0; i < count; ++i) spread[starts[key_of<Item>(words[i]) >> shift]++] = words[i];
    for (size_t i = 0; i < count; ++i) {
      const Word key = key_of<Item>(spread[i]);
      size_t slot = i;
      for (; slot > 0 && key_of<Item>(words[slot - 1]) > key; --slot) words[slot] = words[slot - 1];
      words[slot] = spread[i];
    }
    host::release(spread);
  }
  host::release(starts);
  return fullest <= kMostInBucket;
}

template <typename Item, typename Word>
size_t sort_words(Word* words, size_t count, Arena* arena) {
  if (count < 2) return count;
  host::poll();
  if (!bucket_sort<Item>(words, count, arena)) {
    std::sort(words, words + count,
              [](Word a, Word b) { return key_of<Item>(a) < key_of<Item>(b); });
  }
  return std::unique(words, words + count) - words;
}

// One table serves a whole buffer while it is in the cache, which a table per sketch would not be.
template <typename Item, typename Word>
size_t filter_words(Word* words, size_t count, size_t enough, Arena* arena) {
  const unsigned bits = bits_to_hold(std::min(count - 1, enough)) + 2;
  const size_t mask = (size_t{1} << bits) - 1;
  // The first item marks free slots, so that no value has to be reserved.
  const Word vacant = words[0];
  auto* table = allocate<Word>(arena, mask + 1);
  std::fill_n(table, mask + 1, vacant);

  size_t kept = 1;
  size_t collisions = 0;
  const size_t most_collisions = 4 * count;
  for (size_t i = 1; i < count && kept <= enough && collisions <= most_collisions; ++i) {
    const Word word = words[i];
    size_t slot = word * kGoldenRatio >> (64 - bits);
    // The product is zero when the slot is free or holds this word: one well-predicted branch.
    while ((table[slot] != vacant) * (table[slot] != word) != 0) {
      slot = (slot + 1) & mask;
      ++collisions;
    }
    words[kept] = word;
    kept += table[slot] != word && word != vacant;
    table[slot] = word != vacant ? word : table[slot];
  }
  host::release(table);

  // Items made to collide must not take quadratic time.
  if (collisions > most_collisions) return sort_words<Item>(words, count, arena);
  return kept > enough ? count : kept;
}

}  // namespace

size_t remove_repeats(const Params& params, uint8_t* items, size_t count, size_t enough,
                      Arena* arena) {
  if (count < 2) return count;
  return with_item_type(params, [&](auto item) {
    using Item = decltype(item);
    return filter_words<Item>(reinterpret_cast<typename Item::Word*>(items), count, enough, arena);
  });
}

size_t sort_distinct(const Params& params, uint8_t* items, size_t count, Arena* arena) {
  return with_item_type(params, [&](auto item) {
    using Item = decltype(item);
    return sort_words<Item>(reinterpret_cast<typename Item::Word*>(items), count, arena);
  });
}

size_t first_disorder(const Params& params, const uint8_t* items, size_t count) {
  return with_item_type(params, [&](auto item) {
    using Item = decltype(item);
    constexpr size_t kSize = sizeof(typename Item::Word);
    for (size_t i = 1; i < count; ++i) {
      if (Item::key(items + i * kSize) <= Item::key(items + (i - 1) * kSize)) return i;
    }
    return count;
  });
}

}  // namespace hll
