// Format 2's hash of a value of any supported type, with the type resolved once.
#pragma once

#include "core/sketch/sketch.h"

#include "pg/values/row_fields.h"
#include "pg/values/scalar_hashes.h"

extern "C" {
#include "utils/array.h"
}

namespace hll::pg {

class ValueHasher {
 public:
  // For one type, with a hash of the caller's choice.
  constexpr explicit ValueHasher(ScalarHash scalar = {}) : scalar_(scalar) {}

  // Kept in the call's fn_extra. An unsupported type is an error.
  static ValueHasher& for_argument(FunctionCallInfo fcinfo, int position) {
    if (unlikely(fcinfo->flinfo->fn_extra == nullptr)) cache_for_argument(fcinfo, position);
    return *static_cast<ValueHasher*>(fcinfo->flinfo->fn_extra);
  }

  static Oid type_of_argument(FunctionCallInfo fcinfo, int position);
  static ValueHasher* make(Oid type, Oid collation, MemoryContext context);
  static bool supports(Oid type, Oid collation);

  uint64_t operator()(Datum value) {
    return scalar_.one != nullptr ? scalar_.one(value) : hash_parts(value);
  }

  void hash_many(const Datum* values, size_t count, uint64_t* hashes) {
    if (scalar_.many != nullptr) {
      scalar_.many(values, count, hashes);
    } else {
      for (size_t i = 0; i < count; ++i) hashes[i] = hash_parts(values[i]);
    }
  }

  // For a hasher of arrays: adds each element that is not NULL.
  void add_elements(Datum array, Sketch* sketch);

  // For a hasher of rows: opens one, after which each non-null field can be hashed by itself.
  RowFields open_row(Datum value);
  uint64_t hash_field(const RowFields& row, int field) {
    return (*fields_[field])(row.values[field]);
  }

 private:
  enum class Shape : uint8_t { kArray, kRange, kMultirange, kRow };

  // What stands in the way of hashing a type: one of its parts, or that part's collation.
  struct Obstacle {
    Oid type;
    Oid collation;
  };

  static void cache_for_argument(FunctionCallInfo fcinfo, int position);
  static ValueHasher* try_make(Oid type, Oid collation, MemoryContext context, Obstacle* obstacle);
  static void release(ValueHasher* hasher);
  bool resolve_parts(Oid base_type, Obstacle* obstacle);
  bool resolve_element(Oid type, Obstacle* obstacle);
  bool resolve_fields(TupleDesc shape, Obstacle* obstacle);
  [[noreturn]] static void reject(Obstacle obstacle);

  uint64_t hash_parts(Datum value);
  uint64_t hash_element(Datum element);
  template <typename Visitor>
  void hash_elements(ArrayType* array, Visitor visit);
  uint64_t hash_array(Datum value);
  uint64_t hash_range(Datum value);
  uint64_t hash_multirange(Datum value);
  uint64_t hash_row(Datum value);

  ScalarHash scalar_;
  Oid type_{};
  Oid collation_{};
  MemoryContext context_{};
  MemoryContext scratch_{};  // For one element of an array.
  Shape shape_{};
  TypeCacheEntry* catalog_{};  // Of an array's element, or of a range.
  ValueHasher* element_{};
  ValueHasher** fields_{};
  int field_count_{};
};

}  // namespace hll::pg
