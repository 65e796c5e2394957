#include "core/hash/value_hash.h"

#include "pg/batch/rows/inspection.h"
#include "pg/batch/rows/key.h"
#include "pg/support/scratch.h"
#include "pg/support/varlena.h"
#include "pg/values/numeric_hash.h"
#include "pg/values/stored_numeric.h"
#include "pg/values/value_hasher.h"

extern "C" {
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/typcache.h"
}

namespace hll::pg {

namespace {

// A shorter string is its two words: the 16 bytes that end with it, less those from before it,
// which word_of_tail() explains, and with its length. A long one gets only the mark of a hash.
constexpr size_t kLong = 2 * sizeof(uint64);
struct Shape {
  uint64 head;
  uint64 tail;
  uint64 tag;
};
constexpr auto kShapes = [] {
  std::array<Shape, kLong + 1> shapes{};
  for (size_t size = 0; size < kLong; ++size) {
    const size_t in_tail = std::min(size, sizeof(uint64));
    shapes[size] = {kHighBytes[size - in_tail], kHighBytes[in_tail], size};
  }
  shapes[kLong].tag = uint64{1} << 63U;
  return shapes;
}();

uint64 hash_of(Bytes bytes) { return hash_bytes(ValueClass::kBytes, bytes.data, bytes.size); }

bool compares_integers(Oid equality) {
  constexpr Oid kFunctions[] = {F_INT2EQ,  F_INT4EQ,  F_INT8EQ,  F_INT24EQ, F_INT42EQ,
                                F_INT28EQ, F_INT82EQ, F_INT48EQ, F_INT84EQ};
  return std::count(std::begin(kFunctions), std::end(kFunctions), get_opcode(equality)) > 0;
}

}  // namespace

bool Key::can_match(Oid equality, Oid left, Oid right) {
  return compares_integers(equality) ||
         (left == right && op_strict(equality) && op_hashjoinable(equality, left));
}

Key::Kind Key::kind_of(Oid equality, Oid collation) {
  switch (get_opcode(equality)) {
    case F_BOOLEQ:
    case F_CHAREQ:
    case F_OIDEQ:
    case F_ENUM_EQ:
    case F_DATE_EQ:
    case F_TIME_EQ:
    case F_TIMESTAMP_EQ:
    case F_TIMESTAMPTZ_EQ: return Kind::kWord;
    case F_FLOAT4EQ:
    case F_FLOAT8EQ: return Kind::kFloat;
    case F_UUID_EQ: return Kind::kUuid;
    case F_NUMERIC_EQ: return Kind::kNumeric;
    case F_BYTEAEQ: return Kind::kText;
    case F_TEXTEQ: return compares_bytes(collation) ? Kind::kText : Kind::kOther;
    case F_BPCHAREQ: return compares_bytes(collation) ? Kind::kPaddedText : Kind::kOther;
    default: return compares_integers(equality) ? Kind::kWord : Kind::kOther;
  }
}

Key::Key(Oid type)
    : storage_(Storage::of(type)), kind_(storage_.by_value ? Kind::kWord : Kind::kImage) {}

Key* Key::for_images_of(const List* expressions) {
  Key* keys = allocate<Key>(current_arena(), list_length(expressions));
  Key* next = keys;
  foreach_ptr (Node, expression, expressions) new (next++) Key(exprType(expression));
  return keys;
}

Key::Key(Oid type, Oid equality, Oid collation)
    : storage_(Storage::of(type)), kind_(kind_of(equality, collation)), collation_(collation) {
  if (kind_ == Kind::kOther || kind_ == Kind::kNumeric) fmgr_info(get_opcode(equality), &equal_);
  if (kind_ != Kind::kOther) return;
  // PostgreSQL's hash folds a bigint to 32 bits, so that arrays or rows of ids can all collide.
  if (get_typtype(type) != TYPTYPE_PSEUDO && ValueHasher::supports(type, collation) &&
      equality == lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr) {
    hasher_ = ValueHasher::make(type, collation, CurrentMemoryContext);
    return;
  }
  Oid hash = InvalidOid;
  if (!get_op_hash_functions(equality, &hash, nullptr)) {
    elog(ERROR, "could not find hash function for hash operator %u", equality);
  }
  fmgr_info(hash, &hash_);
}

template <Key::Kind kKind>
pg_attribute_always_inline Bytes Key::compared_bytes(Datum value) const {
  if (kKind != Kind::kImage) {
    return kKind == Kind::kPaddedText ? without_padding(bytes_of(value)) : bytes_of(value);
  }
  if (storage_.length == -1) {
    if (likely(has_short_header(value))) {
      return bytes_of_chars(DatumGetPointer(value), VARSIZE_SHORT(DatumGetPointer(value)));
    }
    value = flattened(value);
  }
  return bytes_of_chars(DatumGetPointer(value), storage_.size_of(value));
}

template <Key::Kind kKind>
pg_attribute_always_inline Key::Words Key::words_of(Datum value) {
  if constexpr (kKind == Kind::kFloat) {
    // Adding zero makes -0 positive.
    const double number = float_in(value, storage_.length) + 0.0;
    return {std::isnan(number) ? PG_UINT64_MAX : Float8GetDatum(number), 0};
  } else if constexpr (kKind == Kind::kUuid) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(DatumGetPointer(value));
    return {load_native<uint64>(bytes), load_native<uint64>(bytes + sizeof(uint64))};
  } else if constexpr (kKind == Kind::kNumeric) {
    const Bytes stored = bytes_of(value);
    const StoredNumeric number = StoredNumeric::of(stored);
    if (unlikely(!number.is_finite() || number.digits.size > sizeof(uint64))) {
      return {kHashMark, hash_numeric_bytes(stored)};
    }
    return {uint64{static_cast<uint16>(number.weight)} << 1U | uint64{number.negative},
            word_of_tail(number.digits)};
  } else if constexpr (kKind == Kind::kOther) {
    return {kHashMark |
                (hasher_ != nullptr ? (*hasher_)(value)
                                    : DatumGetUInt32(FunctionCall1Coll(&hash_, collation_, value))),
            0};
  } else {
    // Long and short strings come in no pattern, so the long ones are hashed later, unless
    // they would have to be detoasted again.
    const Bytes all = compared_bytes<kKind>(value);
    if (unlikely(is_detoasted<kKind>(value)) && all.size >= kLong) return {kHashMark, hash_of(all)};
    const size_t size = std::min(all.size, kLong);
    const uint8_t* end = all.data + all.size;
    return {(load_le<uint64>(end - kLong) & kShapes[size].head) >> 1U | kShapes[size].tag,
            load_le<uint64>(end - sizeof(uint64)) & kShapes[size].tail};
  }
}

template <Key::Kind kKind>
bool Key::reduce_each(Vector column, int count, uint64* words) {
  uint64 marks = 0;
  constexpr bool kHasSecond = kKind != Kind::kFloat && kKind != Kind::kOther;
  uint16 positions[kBatchRows];
  const Rows rows = without_nulls(column, Rows::first(count), positions);
  if (rows.count < count) {
    std::fill_n(words, count, 0);
    if (kHasSecond) std::fill_n(words + kBatchRows, count, 0);
  }
  rows.for_each([&](int row) {
    const Words own = words_of<kKind>(column.values[row]);
    marks |= words[row] = own.first;
    if (kHasSecond) words[kBatchRows + row] = own.second;
  });
  if (kKind >= Kind::kText && kKind != Kind::kOther && is_hash(marks)) {
    hashed_rows(words, count, positions).for_each([&](int row) {
      if (is_detoasted<kKind>(column.values[row])) return;
      words[kBatchRows + row] = hash_of(compared_bytes<kKind>(column.values[row]));
    });
  }
  return is_hash(marks);
}

bool Key::reduce(Vector column, int count, uint64* words) {
  switch (kind_) {
    case Kind::kFloat: return reduce_each<Kind::kFloat>(column, count, words);
    case Kind::kUuid: return reduce_each<Kind::kUuid>(column, count, words);
    case Kind::kNumeric: return reduce_each<Kind::kNumeric>(column, count, words);
    case Kind::kText: return reduce_each<Kind::kText>(column, count, words);
    case Kind::kPaddedText: return reduce_each<Kind::kPaddedText>(column, count, words);
    case Kind::kImage: return reduce_each<Kind::kImage>(column, count, words);
    case Kind::kOther: return reduce_each<Kind::kOther>(column, count, words);
    case Kind::kWord: break;
  }
  for (int row = 0, length = storage_.length; row < count; ++row) {
    words[row] = widened(column.values[row], length);
  }
  for (int row = 0; column.nulls != nullptr && row < count; ++row) {
    words[row] = column.nulls[row] ? 0 : words[row];
  }
  return false;
}

bool Key::equal(Datum a, Datum b) {
  switch (kind_) {
    case Kind::kText: return compared_bytes<Kind::kText>(a) == compared_bytes<Kind::kText>(b);
    case Kind::kPaddedText:
      return compared_bytes<Kind::kPaddedText>(a) == compared_bytes<Kind::kPaddedText>(b);
    case Kind::kImage: return compared_bytes<Kind::kImage>(a) == compared_bytes<Kind::kImage>(b);
    default: return DatumGetBool(FunctionCall2Coll(&equal_, collation_, a, b));
  }
}

Datum Key::copy(Datum value, MemoryContext context) const {
  if (storage_.length == -1) value = flattened(value);
  in_context(context, [&] { value = datumCopy(value, storage_.by_value, storage_.length); });
  return value;
}

}  // namespace hll::pg
