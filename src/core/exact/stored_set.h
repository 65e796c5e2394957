// The body of a stored exact set. docs/format.md is its specification.
//
// It has a section for each kind of member that occurs: the kind, the number of members and of
// bytes, and then the members in ascending order. Integers go by chunks, each as 16-bit offsets or
// as a bitmap.
#pragma once

#include "core/base/output.h"
#include "core/base/status.h"
#include "core/exact/exact_set.h"

namespace hll::stored_set {

// As hexadecimal text, the largest set takes half of what PostgreSQL allows for a row in a dump.
constexpr size_t kMostBytes = size_t{256} << 20U;
// What a set that can be split is kept to. That leaves room for uneven parts, and for a stored form
// that is larger than the one in memory.
constexpr size_t kPartBytes = kMostBytes / 4;

struct Section {
  MemberKind kind;
  uint32_t count;
  Bytes members;
};

struct Sections {
  Section all[std::size(kMemberKinds)];
  size_t count;

  const Section* begin() const { return all; }
  const Section* end() const { return all + count; }
  uint64_t members() const;
};

// Checks only the sections' headers. Reading a section finds any that is cut short, and only
// encoding it again shows that it is canonical.
Status parse(Bytes body, Sections* sections);

// Takes one chunk or member after another from a section.
class Reader {
 public:
  struct Chunk {
    int64_t number;
    size_t count;
    const uint8_t* data;  // 16-bit offsets, or a bitmap.

    bool is_bitmap() const;
    template <typename Visitor>
    void for_each_low(Visitor visit) const {
      if (is_bitmap()) return for_each_bit(data, visit);
      const Chunk copy = *this;
      for (size_t i = 0; i < copy.count; ++i) visit(copy.offset_at(i));
    }
    // One at a time, from a `position` of 0. False at the end.
    bool next_low(size_t* position, uint32_t* low) const;
    uint32_t offset_at(size_t i) const { return data[2 * i] | data[2 * i + 1] << 8U; }
  };

  explicit Reader(const Section& section) : section_(section), rest_(section.members) {}

  // False at the end, or at damage. Integers have chunks, and the other kinds values.
  bool next(Chunk* chunk);
  bool next(Bytes* value);
  Status status() const;

 private:
  bool take(size_t size, const uint8_t** data);

  Section section_;
  Bytes rest_;
  uint64_t members_ = 0;
  int64_t last_chunk_ = 0;
  bool is_damaged_ = false;
};

// One of several disjoint shares of all possible members, or by default all of them.
struct Slice {
  uint32_t number = 0;
  uint32_t count = 1;
};

// The part must be empty, or of the section's kind.
Status add_section(const Section& section, SetPart* part, Slice slice = {});
Status add_all(Bytes body, ExactSet* set, Slice slice = {});

// Calls `visit` with the hash that a sketch takes of each member.
template <typename Visitor>
Status for_each_hash(Bytes body, Visitor visit) {
  Sections sections{};
  HLL_TRY(parse(body, &sections));
  for (const Section& section : sections) {
    Reader reader(section);
    if (section.kind == MemberKind::kInteger) {
      for (Reader::Chunk chunk{}; reader.next(&chunk);) {
        chunk.for_each_low([&](uint32_t low) { visit(hash_integer(id_in(chunk.number, low))); });
      }
    } else {
      with_entries(section.kind, [&](auto type) {
        for (Bytes value{}; reader.next(&value);) visit(type.hash_of(value));
      });
    }
    HLL_TRY(reader.status());
  }
  return {};
}

// Writes the body after `header_bytes` that the caller fills in. It is empty for an empty set, and
// may be longer than kMostBytes.
void encode(ExactSet& set, size_t header_bytes, Output* output);

}  // namespace hll::stored_set
