// A set of integers, uuids and texts in memory. Crowded integers are bits of bitmaps, and all other
// members are entries of a list.
#pragma once

#include <iterator>

#include "core/exact/bitmaps.h"
#include "core/exact/member_list.h"

namespace hll {

// So many integers of a chunk take as much memory as a bitmap, with their list's index and free
// room.
constexpr size_t kCrowd = 400;

// The members of one kind.
class SetPart {
 public:
  // An empty part takes the kind of its first member.
  explicit SetPart(Arena* arena) : arena_(arena) {}

  MemberKind kind() const { return kind_; }

  // These return whether the part may have grown in memory.
  bool add_integer(int64_t id) {
    if (uint8_t* bitmap = bitmap_of(chunk_of(id))) {
      set_bit(bitmap, low_bits(id, kChunkBits));
      return false;
    }
    if (!list_.has_room(sizeof id)) return add_integer_to_full_list(id);
    store_native(list_.append(sizeof id), id);
    return false;
  }
  bool add_uuid(const uint8_t* uuid) {
    const bool is_full = !list_.has_room(kUuidBytes);
    if (is_full) make_room(MemberKind::kUuid, kUuidBytes);
    std::memcpy(list_.append(kUuidBytes), uuid, kUuidBytes);
    return is_full;
  }
  bool add_text(Bytes text) {
    uint8_t length[kLongestVarint];
    const size_t prefix = write_varint(length, text.size);
    const bool is_full = !list_.has_room(prefix + text.size);
    if (is_full) make_room(MemberKind::kText, prefix + text.size);
    uint8_t* entry = list_.append(prefix + text.size);
    write_varint(entry, text.size);
    std::memcpy(entry + prefix, text.data, text.size);
    return is_full;
  }
  void add_entries(MemberKind kind, Bytes entries);

  // Null if that chunk has none.
  uint8_t* bitmap_of(int64_t chunk) const {
    return bitmaps_ == nullptr ? nullptr : bitmaps_->find(chunk);
  }
  // For a chunk that is about to get many members.
  uint8_t* ensure_bitmap(int64_t chunk);

  // Leaves each member in just one place.
  void settle(bool is_for_look_ups = false);
  uint64_t count();
  // Keeps the members that the other has, or those that it lacks. It may be of another kind.
  void retain(SetPart& other, bool keeps_shared);

  // The members, with repeats unless it is settled.
  Bytes entries() const { return list_.entries(); }
  size_t entry_count() const { return list_.count(); }
  size_t bitmap_count() const { return bitmaps_ == nullptr ? 0 : bitmaps_->count(); }
  template <typename Visitor>
  void for_each_bitmap(Visitor visit) const {
    if (bitmaps_ != nullptr) bitmaps_->for_each(visit);
  }

  size_t memory() const { return list_.memory() + bitmap_count() * kBitmapBytes; }
  void clear();

 private:
  bool add_integer_to_full_list(int64_t id);
  void make_room(MemberKind kind, size_t incoming);
  void give_crowded_chunks_bitmaps();
  void move_entries_to_bitmaps();
  bool contains(const uint8_t* entry) const;

  MemberList list_;
  Bitmaps* bitmaps_ = nullptr;
  Arena* arena_;
  MemberKind kind_ = MemberKind::kNone;
  bool has_new_bitmaps_ = false;  // The list may have members of their chunks.
};

class ExactSet {
 public:
  explicit ExactSet(Arena* arena) : parts_{SetPart(arena), SetPart(arena), SetPart(arena)} {}

  // Only members of that kind may be added to it.
  SetPart& part(MemberKind kind) { return parts_[static_cast<size_t>(kind) - 1]; }
  SetPart* begin() { return parts_; }
  SetPart* end() { return parts_ + std::size(parts_); }

  void add(ExactSet& other);
  void retain(ExactSet& other, bool keeps_shared);
  uint64_t count();

  // Calls `visit` with the hash that a sketch takes of each member, perhaps more than once.
  template <typename Visitor>
  void for_each_hash(Visitor visit) {
    for (const SetPart& each : parts_) {
      each.for_each_bitmap([&](int64_t chunk, const uint8_t* bitmap) {
        for_each_bit(bitmap, [&](uint32_t low) { visit(hash_integer(id_in(chunk, low))); });
      });
      with_entries(each.kind(), [&](auto type) {
        for_each_entry(each.kind(), each.entries(),
                       [&](const uint8_t* entry, size_t /*size*/) { visit(type.hash(entry)); });
      });
    }
  }

  size_t memory() const;
  void clear();

 private:
  SetPart parts_[std::size(kMemberKinds)];
};

}  // namespace hll
