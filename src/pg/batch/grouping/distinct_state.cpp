#include <utility>

#include "pg/batch/grouping/distinct_state.h"
#include "pg/support/scratch.h"
#include "pg/support/string_info.h"

namespace hll::pg {
namespace {

// Members are written as records. One starts with its kind and is a single entry, or with one of
// these.
enum Tag : uint8_t {
  kEntries = 4,  // The entries' kind, size and bytes follow.
  kBitmap,       // A chunk's number and its bitmap follow.
  kFiles,        // A pointer to a Spill follows.
};
static_assert(kEntries > static_cast<uint8_t>(MemberKind::kText));

// The linter takes sizeof(T) for a slip where T is a pointer, hence the array of one.
template <typename T>
void append(StringInfo out, T value) {
  store_native(extend(out, sizeof(T[1])), value);
}
void append(StringInfo out, const uint8_t* bytes, size_t size) {
  std::memcpy(extend(out, size), bytes, size);
}
template <typename T>
T take(Bytes* bytes) {
  return load_native<T>(std::exchange(*bytes, bytes->from(sizeof(T[1]))).data);
}

void write_bitmap(int64 chunk, const uint8_t* bitmap, StringInfo out) {
  append(out, kBitmap);
  append(out, chunk);
  append(out, bitmap, kBitmapBytes);
}

// A list's own index takes the low bits of the hash. An integer goes with its chunk, whether it is
// an entry or a bit.
uint32 file_hash_of_chunk(int64 chunk) { return hash_integer(chunk) >> 32U; }
uint32 file_hash_of(MemberKind kind, const uint8_t* entry) {
  if (kind == MemberKind::kInteger) return file_hash_of_chunk(chunk_of(load_native<int64>(entry)));
  return with_entries(kind, [=](auto entries) { return entries.hash(entry) >> 32U; });
}

void drain(SetPart* members, Spill* files) {
  const MemberKind kind = members->kind();
  members->for_each_bitmap([&](int64 chunk, const uint8_t* bitmap) {
    files->add(file_hash_of_chunk(chunk),
               [=](StringInfo out) { write_bitmap(chunk, bitmap, out); });
  });
  for_each_entry(kind, members->entries(), [&](const uint8_t* entry, size_t size) {
    files->add(file_hash_of(kind, entry), [=](StringInfo out) {
      append(out, kind);
      append(out, entry, size);
    });
  });
  members->clear();
}

// Takes one record of members from the front.
void add_record(Bytes* records, SetPart* members) {
  const auto tag = take<uint8_t>(records);
  if (tag == kBitmap) {
    uint8_t* bitmap = members->ensure_bitmap(take<int64>(records));
    unite_bits(bitmap, std::exchange(*records, records->from(kBitmapBytes)).data);
    return;
  }
  const auto kind = tag == kEntries ? take<MemberKind>(records) : static_cast<MemberKind>(tag);
  const size_t size = tag == kEntries
                          ? take<uint32>(records)
                          : with_entries(kind, [=](auto type) { return type.size(records->data); });
  members->add_entries(kind, {records->data, size});
  *records = records->from(size);
}

}  // namespace

Spill* MemberFiles::add() {
  in_context(context_, [&] { spills_ = lappend(spills_, create<Spill>()); });
  auto* spill = static_cast<Spill*>(llast(spills_));
  spill->set_memory_limit(memory_limit_);
  return spill;
}

size_t MemberFiles::disk_bytes() const {
  size_t bytes = earlier_disk_bytes_;
  foreach_ptr (Spill, spill, spills_) bytes += spill->disk_bytes();
  return bytes;
}

void MemberFiles::clear() {
  foreach_ptr (Spill, spill, spills_) spill->clear();
  earlier_disk_bytes_ = disk_bytes();
  list_free_deep(std::exchange(spills_, NIL));
}

void DistinctState::move_to_files(MemberFiles* all_files) {
  if (files_ == nullptr) files_ = all_files->add();
  drain(&members, files_);
}

void DistinctState::write(StringInfo out) {
  members.for_each_bitmap(
      [=](int64 chunk, const uint8_t* bitmap) { write_bitmap(chunk, bitmap, out); });
  if (const Bytes entries = members.entries(); entries.size > 0) {
    append(out, kEntries);
    append(out, members.kind());
    append<uint32>(out, entries.size);
    append(out, entries.data, entries.size);
  }
  if (files_ == nullptr) return;
  append(out, kFiles);
  append(out, files_);
}

void DistinctState::merge(Bytes written, MemberFiles* all_files) {
  while (written.size > 0) {
    if (*written.data != kFiles) {
      add_record(&written, &members);
      keep_within_limit(all_files);
      continue;
    }
    written = written.from(1);
    auto* others = take<Spill*>(&written);
    if (files_ == nullptr) std::swap(files_, others);
    while (others != nullptr && others->next_pass()) {
      for (Bytes block{}; others->read(&block);) merge(block, all_files);
    }
  }
}

// A file that is still too large is split again.
int64 DistinctState::count(MemberFiles* all_files) {
  if (files_ == nullptr) return count_in_files_ + static_cast<int64>(members.count());
  drain(&members, files_);
  while (files_->next_pass()) {
    bool is_split = false;
    for (Bytes block{}; files_->read(&block);) {
      CHECK_FOR_INTERRUPTS();
      while (block.size > 0) add_record(&block, &members);
      if (members.memory() <= all_files->memory_limit() || !files_->can_split()) continue;
      // Splitting cannot shrink a single long text.
      if (members.count() == 1) continue;
      drain(&members, files_);
      is_split = true;
    }
    if (is_split) drain(&members, files_);
    count_in_files_ += static_cast<int64>(members.count());
    members.clear();
  }
  std::exchange(files_, nullptr)->clear();
  return count_in_files_;
}

}  // namespace hll::pg
