// The types whose values an exact set can hold.
#pragma once

#include <optional>

#include "core/exact/exact_set.h"

#include "pg/values/text_hash.h"

namespace hll::pg {

class MemberType {
 public:
  // Gives none for a type or collation whose equality is not that of a set's members.
  static std::optional<MemberType> of(Oid type, Oid collation);
  // The same, where any other type is an error.
  static MemberType required_of(Oid type, Oid collation);

  // A copy for a set that is only counted, whose texts can stay in the server's encoding.
  MemberType for_counting() const { return {layout_, false}; }

  MemberKind kind() const {
    return layout_ == kUuid  ? MemberKind::kUuid
           : layout_ < kUuid ? MemberKind::kInteger
                             : MemberKind::kText;
  }

  // Calls `use` with a function of a SetPart and a Datum. That adds the value, and returns whether
  // the part may have grown in memory.
  template <typename User>
  auto with_adder(User use) const {
    switch (layout_) {
      case kSmallint:
        return use([](SetPart& part, Datum id) { return part.add_integer(DatumGetInt16(id)); });
      case kInteger:
        return use([](SetPart& part, Datum id) { return part.add_integer(DatumGetInt32(id)); });
      case kBigint:
        return use([](SetPart& part, Datum id) { return part.add_integer(DatumGetInt64(id)); });
      case kUuid:
        return use([](SetPart& part, Datum id) {
          return part.add_uuid(reinterpret_cast<const uint8_t*>(DatumGetPointer(id)));
        });
      default:
        return use([type = *this](SetPart& part, Datum id) {
          const Bytes text = type.text_in(id);
          return part.add_text(type.converts_ ? as_member(text) : text);
        });
    }
  }

  // A member as a value of the type. An integer that does not fit is an error.
  Datum datum_of(int64 id) const {
    if (layout_ == kBigint) return Int64GetDatum(id);
    return layout_ == kInteger && id == static_cast<int32>(id) ? Int32GetDatum(id) : narrowed(id);
  }
  Datum datum_of(Bytes value) const;

 private:
  enum Layout : uint8_t { kSmallint, kInteger, kBigint, kUuid, kText, kPadded, kLiteral };

  MemberType(Layout layout, bool converts) : layout_(layout), converts_(converts) {}

  Datum narrowed(int64 id) const;
  Bytes text_in(Datum value) const {
    if (unlikely(layout_ == kLiteral)) {
      return bytes_of_chars(DatumGetCString(value), strlen(DatumGetCString(value)));
    }
    return layout_ == kPadded ? without_padding(bytes_of(value)) : bytes_of(value);
  }
  static Bytes as_member(Bytes text);

  Layout layout_;
  bool converts_;  // Its texts are in another encoding than a set's.
};

}  // namespace hll::pg
