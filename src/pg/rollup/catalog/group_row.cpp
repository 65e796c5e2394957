#include <iterator>

#include "pg/rollup/catalog/group_row.h"
#include "pg/support/datum.h"
#include "pg/support/spi.h"

namespace hll::pg {
namespace {

// In the order of RowKind.
constexpr const char* kKindNames[] = {"live",      "corrected",  "retired",   "returned",
                                      "history",   "total",      "suspended", "late",
                                      "recounted", "uncaptured", "reclaimed"};

}  // namespace

RowKind row_kind_of(Datum word) {
  const Bytes spelled = bytes_of(word);
  for (size_t i = 0; i < std::size(kKindNames); ++i) {
    if (spelled == bytes_of_chars(kKindNames[i], strlen(kKindNames[i]))) {
      return static_cast<RowKind>(i);
    }
  }
  ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
          errmsg("a roll-up has a row of the unknown kind \"%s\"", TextDatumGetCString(word)));
}

const char* aliased_sql(const char* table, const Shape& shape) {
  const char* names = shape.columns_sql();
  for (const BookkeepingColumn& column : kBookkeeping) {
    names = psprintf("%s, %s", names, column.name);
  }
  return psprintf("%s part(%s)", table, names);
}

GroupRow::GroupRow(const Shape& shape, int64 origin)
    : values(allocate_zeroed<Datum>(shape.width() + kBookkeepingWidth)),
      nulls(allocate_zeroed<bool>(shape.width() + kBookkeepingWidth)),
      shape_(shape),
      width_(shape.width()),
      context_(CurrentMemoryContext) {
  set(kOrigin, Int64GetDatum(origin));
}

void GroupRow::set_span(TimeSpan span) {
  set(kEarliest, Int64GetDatum(span.earliest));
  set(kLatest, Int64GetDatum(span.latest));
}

void GroupRow::set_kind(RowKind kind) {
  const int index = static_cast<int>(kind);
  if (kinds_[index] == 0) {
    in_context(context_, [&] { kinds_[index] = CStringGetTextDatum(kKindNames[index]); });
  }
  set(kKind, kinds_[index]);
}

void GroupRow::load(const TupleTableSlot& row, int first) {
  for (int i = 0; i < width_; ++i) set_column(i, field_in(row, first + i));
  const NullableDatum earliest = field_in(row, first + width_ + kEarliest);
  const NullableDatum latest = field_in(row, first + width_ + kLatest);
  set_span(earliest.isnull ? kEmptySpan
                           : TimeSpan{DatumGetInt64(earliest.value), DatumGetInt64(latest.value)});
}

void GroupRow::load_keys(const TupleTableSlot& row, int first, int64 events) {
  for (int i = 0; i < width_; ++i) {
    set_column(i, shape_.column(i).is_key() ? field_in(row, first++) : NullableDatum{0, true});
  }
  set_column(shape_.events_index(), {Int64GetDatum(events), false});
}

void GroupRow::clear_measures(bool all) {
  for (int i = 0; i < width_; ++i) {
    if (!shape_.column(i).is_key() && (all || !shape_.column(i).is_additive())) {
      set_column(i, {0, true});
    }
  }
  if (all) set_column(shape_.events_index(), {Int64GetDatum(0), false});
}

int64 GroupRow::events() const {
  Assert(!nulls[shape_.events_index()]);
  return DatumGetInt64(values[shape_.events_index()]);
}

TimeSpan GroupRow::span() const {
  return {DatumGetInt64(values[width_ + kEarliest]), DatumGetInt64(values[width_ + kLatest])};
}

}  // namespace hll::pg
