// A batch: up to a few hundred rows, held column by column.
#pragma once

#include <algorithm>
#include <array>

#include "core/base/host.h"

#include "pg/support/varlena.h"

extern "C" {
#include "access/detoast.h"
#include "access/tupmacs.h"
#include "catalog/pg_attribute.h"
#include "utils/expandeddatum.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {

constexpr int kBatchRows = 256;
// A batch ends early, with the row at which one column's values pass this size when detoasted.
constexpr size_t kColumnBytes = 256 * 1024;

// One column of a batch, indexed by the row's position.
struct Vector {
  const Datum* values;
  const bool* nulls;  // May be null if there are none.

  bool is_null(int row) const { return nulls != nullptr && nulls[row]; }
  bool is_true(int row) const { return !is_null(row) & DatumGetBool(values[row]); }
  // The column without its rows before that one.
  Vector from(int row) const {
    return {values == nullptr ? nullptr : values + row, nulls == nullptr ? nullptr : nulls + row};
  }
};

struct Batch {
  const Vector* columns;
  int count;
};

// The positions of some of a batch's rows, in ascending order.
struct Rows {
  const uint16* positions;
  int count;

  const uint16* begin() const { return positions; }
  const uint16* end() const { return positions + count; }

  static Rows first(int count) {
    static constexpr auto kAll = [] {
      std::array<uint16, kBatchRows> all{};
      for (int i = 0; i < kBatchRows; ++i) all[i] = i;
      return all;
    }();
    Assert(count <= kBatchRows);
    return {kAll.data(), count};
  }

  // Whether they are the batch's first rows, with none left out.
  bool is_prefix() const { return count == 0 || positions[count - 1] == count - 1; }

  Rows before(int position) const {
    if (likely(count == 0 || positions[count - 1] < position)) return *this;
    return {positions, static_cast<int>(std::lower_bound(begin(), end(), position) - begin())};
  }
  Rows from(int position) const {
    const int skipped = before(position).count;
    return {positions + skipped, count - skipped};
  }

  // Where a processor does not let a load pass a store whose address is unknown, as on many virtual
  // machines, a row's position must not wait for the work on the row before. These two loops see to
  // that.
  template <typename Visitor>
  pg_attribute_always_inline void for_each(Visitor visit) const {
    if (is_prefix()) {
      for (int row = 0, all = count; row < all; ++row) visit(row);
      return;
    }
    const uint16* next = begin();
    for (const uint16* last = end(); last - next >= 4; next += 4) {
      const std::array<uint16, 4> rows{next[0], next[1], next[2], next[3]};
#pragma GCC unroll 4
      for (const int row : rows) visit(row);
    }
    for (; next < end(); ++next) visit(*next);
  }

  // Those that pass the test, written to `kept`, which may be where these are.
  template <typename Test>
  pg_attribute_always_inline Rows where(uint16* kept, Test passes) const {
    const uint16* const all = positions;
    int found = 0;
    for (int first = 0, left = count; left > 0; first += 64, left -= 64) {
      const int size = std::min(left, 64);
      uint64 passed = 0;
#pragma GCC unroll 4
      for (int i = 0; i < size; ++i) passed |= uint64{passes(all[first + i])} << i;
      for (; passed != 0; passed &= passed - 1) {
        kept[found++] = all[first + __builtin_ctzll(passed)];
      }
    }
    return {kept, found};
  }
};

inline Rows without_nulls(Vector vector, Rows rows, uint16* kept) {
  return vector.nulls == nullptr ? rows
                                 : rows.where(kept, [=](int row) { return !vector.nulls[row]; });
}

struct VectorBuffer {
  Datum values[kBatchRows];
  bool nulls[kBatchRows];

  Vector vector(bool has_nulls) const { return {values, has_nulls ? nulls : nullptr}; }
  void take(Vector from, Rows rows) {
    rows.for_each([=](int row) {
      values[row] = from.values[row];
      nulls[row] = from.is_null(row);
    });
  }
};

// How many rows to start on at a time. Where large values keep ending a batch early, the work on
// the rows after them would be done again and again.
class BatchSize {
 public:
  int rows() const { return rows_; }
  void learn(int started, int finished) {
    if (finished < started) {
      rows_ = finished;
      pause_ = kBatchesWithoutGrowth;
    } else if (pause_ > 0) {
      --pause_;
    } else {
      rows_ = std::min(rows_ + rows_ / 8 + 1, kBatchRows);
    }
    Assert(rows_ > 0);
  }

 private:
  // Each try at a larger size may waste a row, which is much where a batch holds only one.
  static constexpr int kBatchesWithoutGrowth = 32;

  int rows_ = kBatchRows;
  int pause_ = 0;
};

// The values at those positions, one after another.
inline Vector gathered(Vector vector, const uint16* positions, int count, VectorBuffer* into) {
  for (int i = 0; i < count; ++i) into->values[i] = vector.values[positions[i]];
  for (int i = 0; vector.nulls != nullptr && i < count; ++i) {
    into->nulls[i] = vector.nulls[positions[i]];
  }
  return into->vector(vector.nulls != nullptr);
}
inline Vector packed(Vector vector, Rows rows, VectorBuffer* into) {
  return rows.is_prefix() ? vector : gathered(vector, rows.positions, rows.count, into);
}

// How a type's Datums are held.
struct Storage {
  int16 length;
  bool by_value;

  static Storage of(Oid type) {
    Storage storage{};
    get_typlenbyval(type, &storage.length, &storage.by_value);
    return storage;
  }

  static Storage of(const FormData_pg_attribute* column) {
    return {column->attlen, column->attbyval};
  }

  // These three are for a value passed by reference.
  size_t size_of(Datum value) const {
    return att_addlength_pointer(0, length, DatumGetPointer(value));
  }
  size_t detoasted_size_of(Datum value) const {
    return unlikely(length == -1 && is_toasted(value)) ? toast_raw_datum_size(value)
                                                       : size_of(value);
  }
  // Whether a batch of such values would be too large.
  bool is_large(Datum value) const { return detoasted_size_of(value) > kColumnBytes / kBatchRows; }

  void end_at_large_values(Vector column, Batch& batch, Rows rows) const {
    size_t bytes = 0;
    for (int i = 0; length < 0 && i < rows.count && bytes <= kColumnBytes; ++i) {
      const int row = rows.positions[i];
      if (!column.is_null(row)) bytes += detoasted_size_of(column.values[row]);
      if (bytes > kColumnBytes) batch.count = row + 1;
    }
  }
};

inline double float_in(Datum value, int length) {
  return length == sizeof(float4) ? DatumGetFloat4(value) : DatumGetFloat8(value);
}

// A by-value Datum of a signed type, whatever its unused bits hold.
inline int64 widened(Datum value, int length) {
  const int unused = (64 - 8 * length) & 63;
  return static_cast<int64>(uint64{value} << unused) >> unused;
}

}  // namespace hll::pg
