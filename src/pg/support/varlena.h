// The bytes of values that are passed by reference.
#pragma once

#include <array>

#include "core/base/bytes.h"

#include "pg/support/pg.h"

namespace hll::pg {

inline Bytes bytes_of_chars(const char* chars, size_t size) {
  return {reinterpret_cast<const uint8_t*>(chars), size};
}

inline bool has_short_header(Datum varlena) {
  return VARATT_IS_SHORT(DatumGetPointer(varlena)) && !VARATT_IS_EXTERNAL(DatumGetPointer(varlena));
}

inline bool is_toasted(Datum varlena) {
  const char* data = DatumGetPointer(varlena);
  return !likely(has_short_header(varlena)) &&
         (VARATT_IS_EXTERNAL(data) || VARATT_IS_COMPRESSED(data));
}

// The bytes of any varlena, detoasted. They may be unaligned.
inline Bytes bytes_of(Datum datum) {
  auto* value = reinterpret_cast<varlena*>(DatumGetPointer(datum));
  if (likely(has_short_header(datum))) {
    return bytes_of_chars(VARDATA_SHORT(value), VARSIZE_SHORT(value) - VARHDRSZ_SHORT);
  }
  if (is_toasted(datum)) value = pg_detoast_datum(value);
  return bytes_of_chars(VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value));
}

// For each number of bytes, a mask of that many.
inline constexpr auto kHighBytes = [] {
  std::array<uint64, sizeof(uint64) + 1> masks{};
  for (size_t i = 1; i < masks.size(); ++i) masks[i] = PG_UINT64_MAX << (64 - 8 * i);
  return masks;
}();

// Up to eight bytes of a value that is passed by reference, as the high bytes of a little-endian
// number. To save a branch for each length, it loads the eight that end with them: such a value
// always follows a header, its tuple's or its memory block's, of 16 bytes or more.
inline uint64 word_of_tail(Bytes bytes) {
  Assert(bytes.size <= sizeof(uint64));
  return load_le<uint64>(bytes.data + bytes.size - sizeof(uint64)) & kHighBytes[bytes.size];
}

// For bytes of such values. Short ones take no call.
inline bool are_same_bytes(Bytes a, Bytes b) {
  if (a.size != b.size) return false;
  return a.size <= sizeof(uint64) ? word_of_tail(a) == word_of_tail(b) : a == b;
}

// Unlike a pointer to a TOAST table, such a varlena is good only while its object lasts.
inline bool points_to_memory(Datum varlena) {
  const char* data = DatumGetPointer(varlena);
  return VARATT_IS_EXTERNAL(data) && !VARATT_IS_EXTERNAL_ONDISK(data);
}
inline Datum flattened(Datum varlena) {
  return unlikely(points_to_memory(varlena)) ? PointerGetDatum(PG_DETOAST_DATUM(varlena)) : varlena;
}

// The characters of a char(n) that count.
inline Bytes without_padding(Bytes text) {
  while (text.size > 0 && text.data[text.size - 1] == ' ') --text.size;
  return text;
}

}  // namespace hll::pg
