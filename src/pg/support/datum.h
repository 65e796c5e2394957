// Between Datums and the core's views and sketches.
#pragma once

#include <initializer_list>

#include "core/estimate/estimate.h"
#include "core/format/codec.h"

#include "pg/support/errors.h"
#include "pg/support/varlena.h"

namespace hll::pg {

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

// Returns the argument at `position`, validated and plain, for an operation whose other side is
// NULL.
Datum return_unchanged(FunctionCallInfo fcinfo, int position);

}  // namespace hll::pg
