// Between Datums and the core's views and sketches.
#pragma once

#include <initializer_list>

#include "core/estimate/estimate.h"
#include "core/format/codec.h"

#include "pg/support/errors.h"

namespace hll::pg {

inline Bytes bytes_of_chars(const char* chars, size_t size) {
  return {reinterpret_cast<const uint8_t*>(chars), size};
}

// The bytes of any varlena, detoasted. They may be unaligned.
inline Bytes bytes_of(Datum datum) {
  auto* value = reinterpret_cast<varlena*>(DatumGetPointer(datum));
  if (likely(VARATT_IS_SHORT(value) && !VARATT_IS_EXTERNAL(value))) {
    return bytes_of_chars(VARDATA_SHORT(value), VARSIZE_SHORT(value) - VARHDRSZ_SHORT);
  }
  if (VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value)) value = pg_detoast_datum(value);
  return bytes_of_chars(VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value));
}

// Up to eight bytes of a value that is passed by reference, as a little-endian number. To save a
// branch for each length, it loads the eight that end with them: such a value always follows a
// header, its tuple's or its allocation's.
inline uint64 word_of_tail(Bytes bytes) {
  Assert(bytes.size <= sizeof(uint64));
  const size_t half_of_unused = 32 - 4 * bytes.size;
  return load_le<uint64>(bytes.data + bytes.size - sizeof(uint64)) >> half_of_unused >>
         half_of_unused;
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

// A value in a row is usually cold, and too short for the processor to see a pattern in time. A
// page fills from its end, so what lies just before a value is most likely the scan's next one.
inline void prefetch_with_next_rows(Bytes stored) {
  constexpr size_t kRowHeader = 64;
  constexpr size_t kFarEnough = 1536;
  prefetch({stored.data, std::min<size_t>(stored.size, BLCKSZ)});
  if (stored.size >= BLCKSZ / 2) return;
  // Rows vary in size, so short ones reach several rows ahead.
  const size_t row = stored.size + kRowHeader;
  const size_t reach = std::max(row, std::min(3 * row, kFarEnough));
  prefetch({stored.data - reach, reach});
}

inline StoredView view_of(Bytes stored) {
  prefetch_with_next_rows(stored);
  StoredView view;
  check(parse(stored, &view));
  return view;
}

inline StoredView view_of(Datum datum) { return view_of(bytes_of(datum)); }

// A NULL argument gives an absent view.
inline View view_argument(FunctionCallInfo fcinfo, int position) {
  return PG_ARGISNULL(position) ? View{} : View{view_of(PG_GETARG_DATUM(position))};
}

// For callers that will not unpack the registers, and so would not notice damage there.
StoredView validated_view(Datum datum);

// An Output with room for a varlena header, and the Datum that it becomes once written.
inline Output varlena_output() { return {current_arena(), VARHDRSZ}; }
Datum datum_of(const Output& output);

// The stored form; NULL for an absent sketch.
Datum return_sketch(FunctionCallInfo fcinfo, Sketch& sketch);

// Detoasted, and with compact registers written plainly. Damaged bytes stay as they are.
Datum plain_datum(Datum datum);

// Rounds, and refuses what a bigint cannot hold.
Datum count_datum(double count);

// The value of a function with OUT parameters.
Datum result_row(FunctionCallInfo fcinfo, std::initializer_list<Datum> fields);

// One row of a function that has called InitMaterializedSRF().
void add_result_row(FunctionCallInfo fcinfo, std::initializer_list<NullableDatum> fields);

// The result of `position`, for an operation whose other side is NULL.
Datum return_unchanged(FunctionCallInfo fcinfo, int position);

}  // namespace hll::pg
