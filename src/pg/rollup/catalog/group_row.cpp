#include <iterator>

#include "pg/rollup/catalog/group_row.h"
#include "pg/support/datum.h"
#include "pg/support/spi.h"

namespace hll::pg {
namespace {

// In the order of RowKind.
constexpr const char* kKindNames[] = {
    "live",     "refilled",  "updated", "outdated",  "corrected", "retired",  "withdrawn",
    "returned", "reclaimed", "history", "replaced",  "suspended", "arrived",  "late",
    "suspect",  "uncertain", "added",   "ambiguous", "total",     "recounted"};
static_assert(std::size(kKindNames) == kRowKindCount);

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

const char* kind_sql(RowKind kind) { return psprintf("'%s'", kKindNames[static_cast<int>(kind)]); }

const char* has_kind_sql(bool (*test)(RowKind), const char* column) {
  StringInfo words = makeStringInfo();
  for (int i = 0; i < kRowKindCount; ++i) {
    if (!test(static_cast<RowKind>(i))) continue;
    appendStringInfo(words, "%s'%s'", words->len == 0 ? "" : ", ", kKindNames[i]);
  }
  return psprintf("%s IN (%s)", column, words->data);
}

const char* aliased_sql(const char* table, const Shape& shape, int bookkeeping) {
  StringInfo sql = makeStringInfo();
  appendStringInfo(sql, "%s part(%s", table, shape.columns_sql());
  for (int i = 0; i < bookkeeping; ++i) appendStringInfo(sql, ", %s", kBookkeeping[i].name);
  appendStringInfoChar(sql, ')');
  return sql->data;
}

GroupRow::GroupRow(const Shape& shape, int64 origin)
    : values(allocate_zeroed<Datum>(shape.width() + kBookkeepingWidth)),
      nulls(allocate_zeroed<bool>(shape.width() + kBookkeepingWidth)),
      shape_(shape),
      width_(shape.width()),
      context_(CurrentMemoryContext) {
  set(kOrigin, Int64GetDatum(origin));
  for (const Bookkeeping column : {kTransaction, kChecksum}) set(column, NullableDatum{0, true});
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

void GroupRow::keep_only_counts_and_sums() {
  for (int i = 0; i < width_; ++i) {
    if (!shape_.column(i).is_key() && !shape_.column(i).is_additive()) set_column(i, {0, true});
  }
}

void GroupRow::keep_only_keys(int64 events) {
  for (int i = 0; i < width_; ++i) {
    if (!shape_.column(i).is_key()) set_column(i, {0, true});
  }
  set_column(shape_.events_index(), {Int64GetDatum(events), false});
}

bool GroupRow::keep_only_hidden_sets() {
  bool has_members = false;
  for (int i = 0; i < width_; ++i) {
    const ColumnRole role = shape_.column(i).role;
    if (shape_.distinct_count_over(i) >= 0) {
      has_members |= !nulls[i];
    } else if (!shape_.column(i).is_key()) {
      set_column(i, {Int64GetDatum(0), role != ColumnRole::kEvents && role != ColumnRole::kCount});
    }
  }
  return has_members;
}

int64 GroupRow::events() const {
  Assert(!nulls[shape_.events_index()]);
  return DatumGetInt64(values[shape_.events_index()]);
}

TimeSpan GroupRow::span() const {
  return {DatumGetInt64(values[width_ + kEarliest]), DatumGetInt64(values[width_ + kLatest])};
}

}  // namespace hll::pg
