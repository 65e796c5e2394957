#include "core/exact/member_list.h"

#include <algorithm>

namespace hll {
namespace {

// A shorter list is indexed afresh each time, on the stack. Many small groups then take half the
// memory.
constexpr size_t kMostUnindexed = 2048;
constexpr size_t kBlock = 64;

unsigned bits_for(size_t slots) { return 64 - __builtin_clzll(std::max<size_t>(slots, 2) - 1); }

}  // namespace

// Settles the `count` entries from `*next` on. Those that are new move up behind the settled ones.
template <typename Entries>
void MemberList::index_some(uint32_t* index, size_t mask, size_t count, const uint8_t** next) {
  uint8_t* const data = data_;
  size_t places[kBlock];
  const uint8_t* entry = *next;
  for (size_t i = 0; i < count; ++i, entry += Entries::size(entry)) {
    places[i] = Entries::hash(entry) & mask;
    __builtin_prefetch(index + places[i]);
  }
  for (size_t i = 0; mask > 2 * kMostUnindexed && i < count; ++i) {
    prefetch(data + index[places[i]]);
  }
  entry = *next;
  size_t end = settled_bytes_;
  size_t kept = 0;
  for (size_t i = 0; i < count; ++i) {
    const size_t size = Entries::size(entry);
    size_t place = places[i];
    while (index[place] != 0 && !Entries::are_equal(data + index[place] - 1, entry)) {
      place = (place + 1) & mask;
    }
    if (index[place] == 0) {
      if (data + end != entry) std::memmove(data + end, entry, size);
      index[place] = end + 1;
      end += size;
      ++kept;
    }
    entry += size;
  }
  *next = entry;
  settled_bytes_ = end;
  settled_count_ += kept;
  unsettled_count_ -= count;
}

template <typename Entries>
void MemberList::settle(Arena* arena, bool keeps_index) {
  const auto unsettle_all = [&] {
    unsettled_count_ += settled_count_;
    settled_bytes_ = settled_count_ = 0;
  };
  if (index_ == nullptr && count() <= kMostUnindexed && !keeps_index) {
    uint32_t index[2 * kMostUnindexed];
    const size_t size = size_t{1} << bits_for(2 * count());
    std::fill_n(index, size, 0);
    unsettle_all();
    for (const uint8_t* next = data_; unsettled_count_ > 0;) {
      index_some<Entries>(index, size - 1, std::min<size_t>(unsettled_count_, kBlock), &next);
    }
    used_ = settled_bytes_;
    return;
  }
  const uint8_t* next = data_ + settled_bytes_;
  for (size_t blocks = 1; unsettled_count_ > 0 || index_ == nullptr; ++blocks) {
    if (blocks % (kEntriesBetweenPolls / kBlock) == 0) host::poll();
    if (3 * (settled_count_ + kBlock) > 2 * slots()) {
      // The settled entries close up to the others, and all go into a larger index.
      const size_t rest = data_ + used_ - next;
      if (rest > 0) std::memmove(data_ + settled_bytes_, next, rest);
      used_ = settled_bytes_ + rest;
      drop_index();
      index_bits_ = bits_for((count() + kBlock) * 3 / 2);
      index_ = allocate<uint32_t>(arena, size_t{1} << index_bits_);
      std::fill_n(index_, slots(), 0);
      unsettle_all();
      next = data_;
    }
    index_some<Entries>(index_, slots() - 1, std::min<size_t>(unsettled_count_, kBlock), &next);
  }
  used_ = settled_bytes_;
}

void MemberList::settle(MemberKind kind, Arena* arena, bool keeps_index) {
  if (unsettled_count_ == 0 && (index_ != nullptr || !keeps_index)) return;
  with_entries(kind, [=](auto entries) { settle<decltype(entries)>(arena, keeps_index); });
}

bool MemberList::contains(MemberKind kind, const uint8_t* entry) const {
  return with_entries(kind, [=](auto entries) {
    const size_t mask = slots() - 1;
    size_t place = entries.hash(entry) & mask;
    while (index_[place] != 0 && !entries.are_equal(data_ + index_[place] - 1, entry)) {
      place = (place + 1) & mask;
    }
    return index_[place] != 0;
  });
}

// Groups tend to grow in step, so an arena cannot reuse the small blocks that they leave behind.
// Those grow fourfold, and large ones only by half.
void MemberList::grow(size_t incoming, Arena* arena) {
  constexpr size_t kFirstBytes = 32;
  constexpr size_t kSmall = 2048;
  constexpr size_t kLarge = size_t{1} << 20;
  size_t capacity = capacity_;
  do {
    capacity = capacity == 0        ? kFirstBytes
               : capacity <= kSmall ? 4 * capacity
               : capacity < kLarge  ? 2 * capacity
                                    : capacity + capacity / 2;
  } while (capacity < used_ + incoming);
  auto* data = allocate<uint8_t>(arena, capacity);
  if (data_ != nullptr) {
    std::memcpy(data, data_, used_);
    host::release(data_);
  }
  data_ = data;
  capacity_ = capacity;
}

void MemberList::drop_index() {
  if (index_ != nullptr) host::release(index_);
  index_ = nullptr;
}

void MemberList::forget_entries() {
  drop_index();
  used_ = settled_bytes_ = settled_count_ = unsettled_count_ = 0;
}

void MemberList::clear() {
  forget_entries();
  if (data_ != nullptr) host::release(data_);
  data_ = nullptr;
  capacity_ = 0;
}

}  // namespace hll
