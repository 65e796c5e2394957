#include "core/exact/stored_set.h"

#include <algorithm>

namespace hll::stored_set {
namespace {

constexpr size_t kSectionHeaderBytes = 1 + 2 * sizeof(uint32_t);
// More offsets would be longer than a bitmap.
constexpr size_t kMostOffsets = kBitmapBytes / 2;
constexpr size_t kLongestChunkHeader = 8 + 3;

constexpr int64_t kLastChunk = INT64_MAX >> kChunkBits;

template <typename T, typename IsBefore>
void sort_with_polls(T* items, size_t count, IsBefore is_before) {
  size_t comparisons = 0;
  std::sort(items, items + count, [&](const T& a, const T& b) {
    if (++comparisons % (1U << 16U) == 0) host::poll();
    return is_before(a, b);
  });
}

class ChunkWriter {
 public:
  explicit ChunkWriter(uint8_t* out) : out_(out) {}
  uint8_t* end() const { return out_; }

  void add_bitmap(int64_t chunk, const uint8_t* bitmap) {
    const size_t count = count_bits(bitmap);
    if (count == 0) return;
    start(chunk, count);
    if (count > kMostOffsets) {
      out_ = std::copy_n(bitmap, kBitmapBytes, out_);
    } else {
      for_each_bit(bitmap, [&](uint32_t low) { add_offset(low); });
    }
  }

  // The ids must be of one chunk, and ascending.
  void add_ids(const int64_t* ids, size_t count) {
    start(chunk_of(ids[0]), count);
    if (count <= kMostOffsets) {
      for (size_t i = 0; i < count; ++i) add_offset(low_bits(ids[i], kChunkBits));
      return;
    }
    std::fill_n(out_, kBitmapBytes, 0);
    for (size_t i = 0; i < count; ++i) set_bit(out_, low_bits(ids[i], kChunkBits));
    out_ += kBitmapBytes;
  }

 private:
  void start(int64_t chunk, size_t count) {
    const uint64_t zigzag = chunk < 0 ? -2 * chunk - 1 : 2 * chunk;
    out_ += write_varint(out_, is_first_ ? zigzag : chunk - last_chunk_ - 1);
    out_ += write_varint(out_, count - 1);
    is_first_ = false;
    last_chunk_ = chunk;
  }
  void add_offset(uint32_t low) {
    *out_++ = static_cast<uint8_t>(low);
    *out_++ = static_cast<uint8_t>(low >> 8U);
  }

  uint8_t* out_;
  bool is_first_ = true;
  int64_t last_chunk_ = 0;
};

uint8_t* write_integers(const SetPart& part, uint8_t* out, Arena* scratch) {
  const size_t id_count = part.entry_count();
  auto* ids = allocate<int64_t>(scratch, id_count + part.bitmap_count());
  int64_t* chunks = ids + id_count;
  int64_t* const end_of_ids = chunks;
  int64_t* end_of_chunks = chunks;
  std::copy_n(part.entries().data, part.entries().size, reinterpret_cast<uint8_t*>(ids));
  part.for_each_bitmap([&](int64_t chunk, const uint8_t* /*bitmap*/) { *end_of_chunks++ = chunk; });
  sort_with_polls(ids, id_count, std::less<>());
  std::sort(chunks, end_of_chunks);

  ChunkWriter writer(out);
  for (int64_t* next = ids; next != end_of_ids || chunks != end_of_chunks;) {
    if (next == end_of_ids || (chunks != end_of_chunks && *chunks < chunk_of(*next))) {
      host::poll();
      writer.add_bitmap(*chunks, part.bitmap_of(*chunks));
      ++chunks;
      continue;
    }
    int64_t* end =
        std::find_if(next, end_of_ids, [=](int64_t id) { return chunk_of(id) != chunk_of(*next); });
    writer.add_ids(next, end - next);
    next = end;
  }
  host::release(ids);
  return writer.end();
}

// An entry of a uuid or a text is also its stored form.
template <typename Entries>
uint8_t* write_entries(const SetPart& part, uint8_t* out, Arena* scratch) {
  struct Item {
    uint64_t first_bytes;  // Most comparisons need no more.
    const uint8_t* entry;
  };
  Item* const items = allocate<Item>(scratch, part.entry_count());
  Item* end = items;
  for_each_entry(part.kind(), part.entries(), [&](const uint8_t* entry, size_t /*size*/) {
    const Bytes value = Entries::value(entry);
    *end++ = {byte_swap(load_le_partial(value.data, std::min<size_t>(value.size, 8))), entry};
  });
  sort_with_polls(items, end - items, [](const Item& a, const Item& b) {
    if (a.first_bytes != b.first_bytes) return a.first_bytes < b.first_bytes;
    const Bytes first = Entries::value(a.entry);
    const Bytes second = Entries::value(b.entry);
    const int order = std::memcmp(first.data, second.data, std::min(first.size, second.size));
    return order != 0 ? order < 0 : first.size < second.size;
  });
  for (const Item* item = items; item != end; ++item) {
    out = std::copy_n(item->entry, Entries::size(item->entry), out);
  }
  host::release(items);
  return out;
}

size_t most_bytes_of(const SetPart& part) {
  const size_t of_entries = part.kind() == MemberKind::kInteger
                                ? part.entry_count() * (kLongestChunkHeader + 2)
                                : part.entries().size;
  return kSectionHeaderBytes + of_entries +
         part.bitmap_count() * (kLongestChunkHeader + kBitmapBytes);
}

}  // namespace

uint64_t Sections::members() const {
  uint64_t members = 0;
  for (const Section& section : *this) members += section.count;
  return members;
}

Status parse(Bytes body, Sections* sections) {
  if (body.size > kMostBytes) return fail(Fault::kSetTooLarge);
  sections->count = 0;
  unsigned last_kind = 0;
  do {
    if (body.size < kSectionHeaderBytes) {
      return fail(Fault::kCutShort, body.size, kSectionHeaderBytes);
    }
    const unsigned kind = body.data[0];
    if (kind <= last_kind || kind > std::size(kMemberKinds)) return fail(Fault::kMemberKind, kind);
    last_kind = kind;
    const auto count = load_le<uint32_t>(body.data + 1);
    const size_t size = load_le<uint32_t>(body.data + 1 + sizeof count);
    body = body.from(kSectionHeaderBytes);
    if (size > body.size) return fail(Fault::kCutShort, body.size, size);
    if (count == 0) return fail(Fault::kNotCanonical);
    sections->all[sections->count++] = {static_cast<MemberKind>(kind), count, {body.data, size}};
    body = body.from(size);
  } while (body.size > 0);
  return {};
}

bool Reader::Chunk::is_bitmap() const { return count > kMostOffsets; }

bool Reader::Chunk::next_low(size_t* position, uint32_t* low) const {
  if (!is_bitmap()) {
    if (*position == count) return false;
    *low = offset_at((*position)++);
    return true;
  }
  for (; *position < 8 * kBitmapBytes; *position = *position / 64 * 64 + 64) {
    const uint64_t rest = load_le<uint64_t>(data + *position / 64 * 8) >> *position % 64;
    if (rest == 0) continue;
    *low = *position + __builtin_ctzll(rest);
    *position = *low + 1;
    return true;
  }
  return false;
}

bool Reader::take(size_t size, const uint8_t** data) {
  is_damaged_ |= size > rest_.size;
  if (is_damaged_) return false;
  *data = rest_.data;
  rest_ = rest_.from(size);
  return true;
}

bool Reader::next(Chunk* chunk) {
  if (rest_.size == 0) return false;
  host::poll();
  uint64_t step = 0;
  uint64_t others = 0;
  is_damaged_ = !read_varint(&rest_, &step) || !read_varint(&rest_, &others) ||
                step > 2 * uint64_t{kLastChunk} + 1 || others >> kChunkBits != 0;
  if (is_damaged_) return false;
  const auto half = static_cast<int64_t>(step / 2);
  last_chunk_ = members_ > 0    ? last_chunk_ + 1 + static_cast<int64_t>(step)
                : step % 2 == 0 ? half
                                : -half - 1;
  *chunk = {last_chunk_, others + 1, nullptr};
  is_damaged_ = last_chunk_ > kLastChunk;
  if (!take(chunk->is_bitmap() ? kBitmapBytes : 2 * chunk->count, &chunk->data)) return false;
  members_ += chunk->count;
  return true;
}

bool Reader::next(Bytes* value) {
  if (rest_.size == 0) return false;
  uint64_t size = kUuidBytes;
  is_damaged_ = section_.kind == MemberKind::kText && !read_varint(&rest_, &size);
  value->size = size;
  if (!take(size, &value->data)) return false;
  if (++members_ % MemberList::kEntriesBetweenPolls == 0) host::poll();
  return true;
}

Status Reader::status() const {
  if (is_damaged_) return fail(Fault::kEntryCutShort, members_);
  return members_ == section_.count ? Status{}
                                    : fail(Fault::kClaimedCount, members_, section_.count);
}

Status add_section(const Section& section, SetPart* part, Slice slice) {
  // A list's own index takes the low bits of a hash.
  const auto is_elsewhere = [=](uint64_t hash) {
    return (hash >> 32U) % slice.count != slice.number;
  };
  Reader reader(section);
  if (section.kind != MemberKind::kInteger) {
    for (Bytes value{}; reader.next(&value);) {
      if (slice.count > 1 && is_elsewhere(Entries<MemberKind::kText>::hash_of(value))) continue;
      section.kind == MemberKind::kUuid ? part->add_uuid(value.data) : part->add_text(value);
    }
    return reader.status();
  }
  for (Reader::Chunk chunk{}; reader.next(&chunk);) {
    if (slice.count > 1 && is_elsewhere(hash_integer(chunk.number))) continue;
    uint8_t* bitmap =
        chunk.count >= kCrowd ? part->ensure_bitmap(chunk.number) : part->bitmap_of(chunk.number);
    if (chunk.is_bitmap()) {
      unite_bits(bitmap, chunk.data);
    } else if (bitmap != nullptr) {
      chunk.for_each_low([=](uint32_t low) { set_bit(bitmap, low); });
    } else {
      chunk.for_each_low([&](uint32_t low) { part->add_integer(id_in(chunk.number, low)); });
    }
  }
  return reader.status();
}

Status add_all(Bytes body, ExactSet* set, Slice slice) {
  Sections sections{};
  HLL_TRY(parse(body, &sections));
  for (const Section& section : sections) {
    HLL_TRY(add_section(section, &set->part(section.kind), slice));
  }
  return {};
}

void encode(ExactSet& set, size_t header_bytes, Output* output) {
  size_t most = header_bytes;
  for (SetPart& part : set) {
    part.settle();
    most += most_bytes_of(part);
  }
  uint8_t* const start = output->reserve(most);
  uint8_t* out = start + header_bytes;
  for (SetPart& part : set) {
    const uint64_t count = part.count();
    if (count == 0) continue;
    uint8_t* const members = out + kSectionHeaderBytes;
    uint8_t* const end = with_entries(part.kind(), [&](auto type) {
      return type.kMemberKind == MemberKind::kInteger
                 ? write_integers(part, members, output->arena)
                 : write_entries<decltype(type)>(part, members, output->arena);
    });
    *out = static_cast<uint8_t>(part.kind());
    store_le<uint32_t>(out + 1, count);
    store_le<uint32_t>(out + 1 + sizeof(uint32_t), end - members);
    out = end;
  }
  output->size = out - start;
}

}  // namespace hll::stored_set
