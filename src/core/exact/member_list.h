// Entries of one kind, one after another. New ones are only appended, and their repeats are dropped
// many at a time, so that the cache misses of the hash index overlap.
#pragma once

#include "core/base/host.h"
#include "core/exact/members.h"

namespace hll {

class MemberList {
 public:
  bool has_room(size_t bytes) const { return bytes <= capacity_ - used_; }
  // The caller writes an entry of that size there. It must have room.
  uint8_t* append(size_t bytes) {
    ++unsettled_count_;
    used_ += bytes;
    return data_ + used_ - bytes;
  }

  // Drops the repeats. With `keeps_index`, contains() works until the next change.
  void settle(MemberKind kind, Arena* arena, bool keeps_index = false);
  bool contains(MemberKind kind, const uint8_t* entry) const;

  // After settle(): whether it would soon be full again.
  bool is_crowded(size_t incoming) const {
    return size_t{used_} + used_ / 4 + incoming > capacity_;
  }
  void grow(size_t incoming, Arena* arena);

  template <typename Test>
  void remove_if(MemberKind kind, Test is_unwanted) {
    with_entries(kind, [&](auto entries) {
      const uint8_t* const end = data_ + used_;
      const uint8_t* next = data_;
      forget_entries();
      for (size_t size = 0, seen = 0; next != end; next += size) {
        if (++seen % kEntriesBetweenPolls == 0) host::poll();
        size = entries.size(next);
        if (!is_unwanted(next)) std::memmove(append(size), next, size);
      }
    });
  }

  // Repeats included, unless it is settled.
  Bytes entries() const { return {data_, used_}; }
  size_t count() const { return size_t{settled_count_} + unsettled_count_; }
  size_t memory() const { return capacity_ + slots() * sizeof *index_; }
  void clear();

  static constexpr size_t kEntriesBetweenPolls = 4096;

 private:
  size_t slots() const { return index_ == nullptr ? 0 : size_t{1} << index_bits_; }
  void forget_entries();
  void drop_index();
  template <typename Entries>
  void settle(Arena* arena, bool keeps_index);
  template <typename Entries>
  void index_some(uint32_t* index, size_t mask, size_t count, const uint8_t** next);

  uint8_t* data_ = nullptr;
  uint32_t* index_ = nullptr;  // Open addressing. A slot has 1 plus a settled entry's offset, or 0.
  uint32_t capacity_ = 0;
  uint32_t used_ = 0;
  uint32_t settled_bytes_ = 0;
  uint32_t settled_count_ = 0;
  uint32_t unsettled_count_ = 0;
  uint8_t index_bits_ = 0;
};

// Calls visit(entry, its size) for each.
template <typename Visitor>
void for_each_entry(MemberKind kind, Bytes entries, Visitor visit) {
  with_entries(kind, [&](auto type) {
    for (size_t offset = 0, seen = 0; offset < entries.size;) {
      if (++seen % MemberList::kEntriesBetweenPolls == 0) host::poll();
      const size_t size = type.size(entries.data + offset);
      visit(entries.data + offset, size);
      offset += size;
    }
  });
}

}  // namespace hll
