// What an exact set can hold, and how a member lies in memory.
#pragma once

#include <type_traits>

#include "core/base/varint.h"
#include "core/hash/value_hash.h"

namespace hll {

// These numbers are stored.
enum class MemberKind : uint8_t { kNone, kInteger, kUuid, kText };
constexpr MemberKind kMemberKinds[] = {MemberKind::kInteger, MemberKind::kUuid, MemberKind::kText};

constexpr size_t kUuidBytes = 16;

// A member's *entry* is a native 64-bit integer, a uuid's bytes, or a varint length and the text.
template <MemberKind kKind>
struct Entries {
  static constexpr MemberKind kMemberKind = kKind;
  static constexpr size_t kFixedBytes = kKind == MemberKind::kInteger ? sizeof(int64_t)
                                        : kKind == MemberKind::kUuid  ? kUuidBytes
                                                                      : 0;

  // The uuid's or the text's own bytes.
  static Bytes value(const uint8_t* entry) {
    if (kFixedBytes > 0) return {entry, kFixedBytes};
    if (*entry < 0x80) return {entry + 1, *entry};
    Bytes rest{entry, kLongestVarint};
    uint64_t length = 0;
    read_varint(&rest, &length);
    return {rest.data, length};
  }
  static size_t size(const uint8_t* entry) {
    const Bytes bytes = value(entry);
    return bytes.data + bytes.size - entry;
  }
  static bool are_equal(const uint8_t* a, const uint8_t* b) { return value(a) == value(b); }

  // The hash that a sketch takes of such a value.
  static uint64_t hash(const uint8_t* entry) {
    if (kKind == MemberKind::kInteger) return hash_integer(load_native<int64_t>(entry));
    return hash_of(value(entry));
  }
  __attribute__((flatten)) static uint64_t hash_of(Bytes bytes) {
    return kKind == MemberKind::kUuid ? hash_bytes(ValueClass::kUuid, bytes.data, kUuidBytes)
                                      : hash_bytes(ValueClass::kText, bytes.data, bytes.size);
  }
};

// Calls `visit` with the kind's Entries.
template <typename Visitor>
auto with_entries(MemberKind kind, Visitor visit) {
  if (kind == MemberKind::kUuid) return visit(Entries<MemberKind::kUuid>{});
  if (kind == MemberKind::kText) return visit(Entries<MemberKind::kText>{});
  return visit(Entries<MemberKind::kInteger>{});
}

}  // namespace hll
