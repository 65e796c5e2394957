#include "core/exact/exact_set.h"

#include <algorithm>

namespace hll {

bool SetPart::add_integer_to_full_list(int64_t id) {
  make_room(MemberKind::kInteger, sizeof id);
  add_integer(id);
  return true;
}

void SetPart::make_room(MemberKind kind, size_t incoming) {
  kind_ = kind;
  settle();
  if (list_.is_crowded(incoming) && kind == MemberKind::kInteger) give_crowded_chunks_bitmaps();
  if (list_.is_crowded(incoming)) list_.grow(incoming, arena_);
}

// A majority vote in each of a few buckets finds nearly all crowded chunks in one pass.
void SetPart::give_crowded_chunks_bitmaps() {
  struct Vote {
    int64_t chunk;
    size_t lead;
  };
  if (list_.count() < kCrowd) return;
  const size_t buckets = size_t{1} << (64 - __builtin_clzll(4 * list_.count() / kCrowd));
  auto* votes = allocate<Vote>(arena_, buckets);
  std::fill_n(votes, buckets, Vote{});
  for_each_entry(MemberKind::kInteger, entries(), [=](const uint8_t* entry, size_t /*size*/) {
    const int64_t chunk = chunk_of(load_native<int64_t>(entry));
    Vote& vote = votes[(static_cast<uint64_t>(chunk) * kGoldenRatio >> 32U) & (buckets - 1)];
    if (vote.lead == 0) vote.chunk = chunk;
    vote.lead += vote.chunk == chunk ? 1 : -1;
  });
  for (size_t i = 0; i < buckets; ++i) {
    if (votes[i].lead >= kCrowd) ensure_bitmap(votes[i].chunk);
  }
  host::release(votes);
  move_entries_to_bitmaps();
}

uint8_t* SetPart::ensure_bitmap(int64_t chunk) {
  if (uint8_t* bitmap = bitmap_of(chunk)) return bitmap;
  kind_ = MemberKind::kInteger;
  has_new_bitmaps_ = true;
  return Bitmaps::add(&bitmaps_, chunk, arena_);
}

void SetPart::move_entries_to_bitmaps() {
  if (!has_new_bitmaps_) return;
  has_new_bitmaps_ = false;
  list_.remove_if(MemberKind::kInteger, [&](const uint8_t* entry) {
    const auto id = load_native<int64_t>(entry);
    uint8_t* bitmap = bitmap_of(chunk_of(id));
    if (bitmap != nullptr) set_bit(bitmap, low_bits(id, kChunkBits));
    return bitmap != nullptr;
  });
  if (list_.count() == 0) list_.clear();
}

void SetPart::add_entries(MemberKind kind, Bytes entries) {
  // An empty list takes them in one block, and so has no smaller sizes to go through.
  if (memory() == 0 && entries.size > 0) make_room(kind, entries.size);
  for_each_entry(kind, entries, [&](const uint8_t* entry, size_t size) {
    if (kind == MemberKind::kInteger) {
      add_integer(load_native<int64_t>(entry));
      return;
    }
    if (!list_.has_room(size)) make_room(kind, size);
    std::memcpy(list_.append(size), entry, size);
  });
}

void SetPart::settle(bool is_for_look_ups) {
  move_entries_to_bitmaps();
  list_.settle(kind_, arena_, is_for_look_ups);
}

uint64_t SetPart::count() {
  settle();
  uint64_t count = list_.count();
  for_each_bitmap([&](int64_t /*chunk*/, const uint8_t* bitmap) { count += count_bits(bitmap); });
  return count;
}

bool SetPart::contains(const uint8_t* entry) const {
  if (kind_ == MemberKind::kInteger) {
    const auto id = load_native<int64_t>(entry);
    if (const uint8_t* bitmap = bitmap_of(chunk_of(id))) {
      return has_bit(bitmap, low_bits(id, kChunkBits));
    }
  }
  return list_.count() > 0 && list_.contains(kind_, entry);
}

void SetPart::retain(SetPart& other, bool keeps_shared) {
  if (other.kind_ != kind_) {
    if (keeps_shared) clear();
    return;
  }
  settle();
  // The other's entries in our chunks become bits, so that bitmaps meet only bitmaps.
  for_each_bitmap([&](int64_t chunk, const uint8_t* /*bitmap*/) { other.ensure_bitmap(chunk); });
  other.settle(true);
  for_each_bitmap([&](int64_t chunk, uint8_t* bitmap) {
    const uint8_t* others = other.bitmap_of(chunk);
    const uint8_t flip = keeps_shared ? 0 : 0xff;
    for (size_t i = 0; i < kBitmapBytes; ++i) bitmap[i] &= others[i] ^ flip;
  });
  list_.remove_if(kind_,
                  [&](const uint8_t* entry) { return other.contains(entry) != keeps_shared; });
}

void SetPart::clear() {
  list_.clear();
  if (bitmaps_ != nullptr) bitmaps_->release();
  *this = SetPart(arena_);
}

void ExactSet::add(ExactSet& other) {
  for (const MemberKind kind : kMemberKinds) {
    other.part(kind).for_each_bitmap([&](int64_t chunk, const uint8_t* bitmap) {
      unite_bits(part(kind).ensure_bitmap(chunk), bitmap);
    });
    part(kind).add_entries(kind, other.part(kind).entries());
  }
}

void ExactSet::retain(ExactSet& other, bool keeps_shared) {
  for (const MemberKind kind : kMemberKinds) part(kind).retain(other.part(kind), keeps_shared);
}

uint64_t ExactSet::count() {
  uint64_t count = 0;
  for (SetPart& each : parts_) count += each.count();
  return count;
}

size_t ExactSet::memory() const {
  size_t bytes = 0;
  for (const SetPart& each : parts_) bytes += each.memory();
  return bytes;
}

void ExactSet::clear() {
  for (SetPart& each : parts_) each.clear();
}

}  // namespace hll
