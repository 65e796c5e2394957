// Finding a field in a jsonb document where it lies, which may be unaligned.
//
// A stored object is its count, an entry for each name and then each value, and their bytes in that
// order. An entry has a type, and either a length or, now and then, where its bytes end.
#pragma once

#include "pg/support/varlena.h"
#include "pg/values/stored_numeric.h"

extern "C" {
#include "utils/jsonb.h"
}

namespace hll::pg {

struct StoredJson {
  // `type` is one of these two, or the type of an entry.
  static constexpr uint32 kAbsent = JENTRY_HAS_OFF;
  static constexpr uint32 kUnusual = JENTRY_HAS_OFF + 1;  // It is left to PostgreSQL's functions.

  uint32 type;
  Bytes bytes;

  static StoredJson of(Datum document) {
    if (is_toasted(document)) return {kUnusual, {}};
    return {JENTRY_ISCONTAINER, bytes_of(document)};
  }

  // Unusual for anything but a small object: in a large one, PostgreSQL's binary search is faster.
  StoredJson field(Bytes name) const {
    constexpr uint32 kMostFields = 48;
    if (type != JENTRY_ISCONTAINER) return {type == kAbsent ? kAbsent : kUnusual, {}};
    const uint32 count = load_native<uint32>(bytes.data) - JB_FOBJECT;
    if (count > kMostFields) return {kUnusual, {}};
    const uint8_t* entry = bytes.data + sizeof(uint32);
    const uint8_t* const values = entry + count * sizeof(JEntry);
    const uint8_t* const data = values + count * sizeof(JEntry);
    uint32 start = 0;
    uint32 end = 0;
    const auto step = [&] {
      start = end;
      JBE_ADVANCE_OFFSET(end, load_native<JEntry>(entry));
      entry += sizeof(JEntry);
    };
    do {
      if (entry == values) return {kAbsent, {}};
      step();
    } while (!are_same_bytes({data + start, end - start}, name));
    for (uint32 i = 0; i < count; ++i) step();
    const uint32 found = load_native<JEntry>(entry - sizeof(JEntry)) & JENTRY_TYPEMASK;
    if (found == JENTRY_ISNUMERIC || found == JENTRY_ISCONTAINER) start = INTALIGN(start);
    return {found, {data + start, end - start}};
  }

  StoredJson at(const Bytes* path, int depth) const {
    StoredJson value = *this;
    for (int i = 0; i < depth; ++i) value = value.field(path[i]);
    return value;
  }

  // False unless it is written as a whole number of up to 16 digits.
  bool find_integer(int64* whole) const {
    if (type != JENTRY_ISNUMERIC || VARATT_IS_1B(bytes.data)) return false;
    const StoredNumeric number = StoredNumeric::of(bytes.from(VARHDRSZ));
    if (number.scale != 0 || number.weight >= 4) return false;
    *whole = 0;
    for (int power = number.weight; power >= 0; --power) {
      *whole = *whole * StoredNumeric::kBase + number.digit_of_power(power);
    }
    *whole *= number.negative ? -1 : 1;
    return true;
  }
};

}  // namespace hll::pg
