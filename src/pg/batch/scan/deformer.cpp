// It goes column by column, with a cursor in each tuple. Each loop then has one kind of value, and
// its rows do not wait for each other.
#include <type_traits>

#include "pg/batch/scan/deformer.h"
#include "pg/support/varlena.h"

namespace hll::pg {
namespace {

// Stands for the length of any type that is passed by reference and is not a varlena.
constexpr int kOtherLength = 0;

int alignment_of(char code) {
  switch (code) {
    case TYPALIGN_CHAR: return 1;
    case TYPALIGN_SHORT: return ALIGNOF_SHORT;
    case TYPALIGN_INT: return ALIGNOF_INT;
    default: return ALIGNOF_DOUBLE;
  }
}

const char* aligned(const char* address, int alignment) {
  return reinterpret_cast<const char*>(TYPEALIGN(alignment, address));
}

// NULLs come in no pattern, so the choice must not be a branch.
const char* chosen(bool wants_first, const char* first, const char* second) {
  // Once both are in registers, the compiler picks one by a conditional move.
  __asm__("" : "+r"(first), "+r"(second));
  return __builtin_expect_with_probability(wants_first, true, 0.5) ? first : second;
}

// Is read in the place of an absent value. It is a short varlena in either byte order.
alignas(MAXIMUM_ALIGNOF) constexpr char kStandIn[sizeof(Datum)] = {'\x83'};

// Stands in for an array of positions when no row is left out, which saves a load for each.
struct EveryRow {
  int operator[](int i) const { return i; }
};

}  // namespace

Deformer::Deformer(TupleDesc shape, const List* wanted) {
  const int ctid = shape->natts + 1;
  foreach_int (number, wanted) column_count_ = std::max(column_count_, number == ctid ? 0 : number);
  columns_ = allocate_zeroed<Column>(column_count_);
  vectors_ = allocate_zeroed<Vector>(ctid);
  for (int i = 0; i < column_count_; ++i) {
    const FormData_pg_attribute* form = TupleDescAttr(shape, i);
    Column& column = columns_[i];
    column.storage = Storage::of(form);
    column.alignment = alignment_of(form->attalign);
    column.missing.value = getmissingattr(shape, i + 1, &column.missing.isnull);
  }
  foreach_int (number, wanted) {
    (number == ctid ? places_ : columns_[number - 1].buffer) = create<VectorBuffer>();
  }
  if (places_ != nullptr) vectors_[ctid - 1] = places_->vector(false);
}

template <Deformer::Place kPlace, bool kIsWanted, int kLength, typename Positions>
void Deformer::step(int index, Positions positions, int count) {
  const Column column = columns_[index];
  const char* const* const cursors = cursors_;
  const size_t offset = offset_;
  const unsigned bit = 1U << index % 8;
  VectorBuffer* const out = column.buffer;
#pragma GCC unroll 4
  for (int i = 0; i < count; ++i) {
    const int row = positions[i];
    const char* const start = cursors[row] + offset;
    const bool is_present = kPlace != Place::kMayBeAbsent || (present_[row] & bit) != 0;
    const bool is_read = kIsWanted || kLength <= 0;
    const char* at =
        kPlace == Place::kMayBeAbsent && is_read ? chosen(is_present, start, kStandIn) : start;
    const char* end = nullptr;
    if constexpr (kLength == -1) {
      // A short header is never aligned, and never zero as padding is.
      if (likely(has_short_header(PointerGetDatum(at)))) {
        end = at + VARSIZE_1B(at);
      } else {
        if (!VARATT_NOT_PAD_BYTE(at)) at = aligned(at, column.alignment);
        end = at + VARSIZE_ANY(at);
      }
    } else {
      if (kPlace != Place::kAtOffset) at = aligned(at, column.alignment);
      end = kLength > 0 ? at + kLength : att_addlength_pointer(at, column.storage.length, at);
    }
    if (kIsWanted) {
      out->values[row] = kLength > 0 ? fetch_att(at, true, kLength) : PointerGetDatum(at);
    }
    if (kIsWanted && kPlace == Place::kMayBeAbsent) out->nulls[row] = !is_present;
    if (kPlace == Place::kAtCursor) {
      moved_cursors_[row] = column.storage.length > 0 && kLength >= 0 ? at : end;
    }
    if (kPlace == Place::kMayBeAbsent) moved_cursors_[row] = chosen(is_present, end, start);
  }
}

template <Deformer::Place kPlace, bool kIsWanted, typename Positions>
void Deformer::step(int index, Positions positions, int count) {
  const Storage storage = columns_[index].storage;
  switch (storage.by_value || storage.length == -1 ? storage.length : kOtherLength) {
    case 1: return step<kPlace, kIsWanted, 1>(index, positions, count);
    case 2: return step<kPlace, kIsWanted, 2>(index, positions, count);
    case 4: return step<kPlace, kIsWanted, 4>(index, positions, count);
    case 8: return step<kPlace, kIsWanted, 8>(index, positions, count);
    case -1: return step<kPlace, kIsWanted, -1>(index, positions, count);
    default: return step<kPlace, kIsWanted, kOtherLength>(index, positions, count);
  }
}

template <typename Positions>
void Deformer::fill_column(int index, Positions positions, int count) {
  const Column& column = columns_[index];
  const bool may_be_absent = (present_in_all_ >> index % 8 & 1U) == 0;
  const bool is_fixed = !may_be_absent && column.storage.length > 0;
  if (column.buffer != nullptr) vectors_[index] = column.buffer->vector(may_be_absent);
  if (is_fixed && column.alignment <= cursor_alignment_) {
    offset_ = TYPEALIGN(column.alignment, offset_);
    if (column.buffer != nullptr) step<Place::kAtOffset, true>(index, positions, count);
    offset_ += column.storage.length;
    return;
  }
  const auto step_if = [&](auto is_wanted) {
    if (may_be_absent) return step<Place::kMayBeAbsent, is_wanted()>(index, positions, count);
    step<Place::kAtCursor, is_wanted()>(index, positions, count);
  };
  column.buffer != nullptr ? step_if(std::true_type{}) : step_if(std::false_type{});
  cursors_ = moved_cursors_;
  cursor_alignment_ = is_fixed ? column.alignment : 1;
  offset_ = is_fixed ? column.storage.length : 0;
}

void Deformer::read_null_bits(int index, Rows rows) {
  const auto bits_of = [=](const HeapTupleHeaderData* tuple) {
    return tuple->t_bits[index / 8] | ((tuple->t_infomask & HEAP_HASNULL) - 1U);
  };
  unsigned in_all = 0xff;
  const HeapTupleHeader* const tuples = tuples_;
  if (std::min(index + 8, column_count_) > fewest_columns_) {
    for (const int row : rows) {
      const int stored = static_cast<int>(HeapTupleHeaderGetNatts(tuples[row])) - index;
      present_[row] = stored <= 0 ? 0 : bits_of(tuples[row]) & ((1U << std::min(stored, 8)) - 1);
      in_all &= present_[row];
    }
  } else if (has_nulls_) {
    rows.for_each([&](int row) { in_all &= present_[row] = bits_of(tuples[row]); });
  }
  present_in_all_ = in_all;
}

void Deformer::fill_missing(int index, Rows rows) {
  const Column& column = columns_[index];
  if (column.buffer == nullptr || column.missing.isnull) return;
  for (const int row : rows) {
    if (index < static_cast<int>(HeapTupleHeaderGetNatts(tuples_[row]))) continue;
    column.buffer->values[row] = column.missing.value;
    column.buffer->nulls[row] = false;
  }
}

void Deformer::end_at_large_values(int index, Batch& batch, Rows rows) const {
  const Column& column = columns_[index];
  if (column.buffer != nullptr) column.storage.end_at_large_values(vectors_[index], batch, rows);
}

Batch Deformer::start(const HeapTupleHeader* tuples, const ItemPointerData* places, int count) {
  Assert(count > 0 && count <= kBatchRows);
  // The bits that any header has, and those that all have.
  constexpr size_t kSummed = SizeofHeapTupleHeader - sizeof(uint64);
  uint64 in_any = 0;
  uint64 in_all = PG_UINT64_MAX;
#pragma GCC unroll 4
  for (int row = 0; row < count; ++row) {
    const auto word = load_native<uint64>(reinterpret_cast<const uint8_t*>(tuples[row]) + kSummed);
    in_any |= word;
    in_all &= word;
  }
  HeapTupleHeaderData any{};
  HeapTupleHeaderData all{};
  store_native(reinterpret_cast<uint8_t*>(&any) + kSummed, in_any);
  store_native(reinterpret_cast<uint8_t*>(&all) + kSummed, in_all);

  const bool have_same_header_size = any.t_hoff == all.t_hoff;
  for (int row = 0; !have_same_header_size && row < count; ++row) {
    moved_cursors_[row] = reinterpret_cast<const char*>(tuples[row]) + tuples[row]->t_hoff;
  }
  cursors_ = have_same_header_size ? reinterpret_cast<const char* const*>(tuples) : moved_cursors_;
  offset_ = have_same_header_size ? all.t_hoff : 0;
  for (int row = 0; places_ != nullptr && row < count; ++row) {
    places_->values[row] = PointerGetDatum(&places[row]);
  }
  tuples_ = tuples;
  next_column_ = 0;
  fewest_columns_ = HeapTupleHeaderGetNatts(&all);
  has_nulls_ = (any.t_infomask & HEAP_HASNULL) != 0;
  has_external_values_ = (any.t_infomask & HEAP_HASEXTERNAL) != 0;
  cursor_alignment_ = MAXIMUM_ALIGNOF;
  return {vectors_, count};
}

Rows Deformer::deform_through(int number, Batch& batch, Rows rows) {
  for (; next_column_ < std::min(number, column_count_) && rows.count > 0; ++next_column_) {
    if (next_column_ % 8 == 0) read_null_bits(next_column_, rows);
    if (rows.is_prefix()) {
      fill_column(next_column_, EveryRow{}, rows.count);
    } else {
      fill_column(next_column_, rows.positions, rows.count);
    }
    if (next_column_ >= fewest_columns_) fill_missing(next_column_, rows);
    if (!has_external_values_) continue;
    end_at_large_values(next_column_, batch, rows);
    rows = rows.before(batch.count);
  }
  return rows;
}

}  // namespace hll::pg
