// A row of the stored or the pending table: a Shape's columns, and then the bookkeeping.
#pragma once

#include "pg/rollup/catalog/row_kind.h"
#include "pg/rollup/query/shape.h"
#include "pg/times/times.h"

extern "C" {
#include "catalog/pg_type.h"
#include "executor/tuptable.h"
}

namespace hll::pg {

RowKind row_kind_of(Datum word);
// As a constant in SQL.
const char* kind_sql(RowKind kind);
// SQL: whether the column has a kind that passes the test.
const char* has_kind_sql(bool (*test)(RowKind), const char* column = "kind");

// Each follows the shape's columns at this distance.
enum Bookkeeping : uint8_t {
  kEarliest,  // The times of its events.
  kLatest,
  kOrigin,  // Which roll-up in which database wrote it.
  // In a pending row, its leaf's stamp when it was written. Other rows have no leaf, and keep a
  // serial number here that tells them apart.
  kStamp,
  // Only in a pending row:
  kMoment,  // See moment_of().
  kLeaf,
  kProtected,  // The source had row-level security.
  // In both again:
  kShown,  // The view shows it. One stored row of each group has it, and so do that row's overflow
           // rows.
  kKind,
  kBookkeepingWidthOf32,
  // Release 3.3 has added these. Only pending rows have them, and they can be NULL.
  kTransaction = kBookkeepingWidthOf32,  // Its id. Unlike xid, the type oid has an order.
  kChecksum,                             // The sum of the hashes of its whole rows.
  kBookkeepingWidth,
};

// A statement is known by the WAL position at which it began to write. Its retirements come before
// its other changes. A row that was carried over from another query has the moment 0.
constexpr int64 moment_of(int64 statement, RowKind kind) {
  return 2 * statement + int64{!is_retirement(kind)};
}
constexpr int64 statement_of(int64 moment) { return moment / 2; }
// The moment of the rows that release 3.1 wrote. They keep it until the first refresh.
constexpr int64 kRelease31Moment = -1;
// That of a pending row which stands for many inserted ones. See refresh/folding.h.
constexpr int64 kFoldedMoment = -2;

struct BookkeepingColumn {
  const char* name;  // In the SQL that we write. In the tables it has the prefix hll_.
  Oid type;
};

inline constexpr BookkeepingColumn kBookkeeping[kBookkeepingWidth] = {
    {"earliest", INT8OID}, {"latest", INT8OID},     {"origin", INT8OID},    {"stamp", INT8OID},
    {"moment", INT8OID},   {"leaf", OIDOID},        {"protected", BOOLOID}, {"shown", BOOLOID},
    {"kind", TEXTOID},     {"transaction", OIDOID}, {"checksum", INT8OID}};

// For a FROM clause: the table, with its columns under the names that our SQL uses.
const char* aliased_sql(const char* table, const Shape& shape,
                        int bookkeeping = kBookkeepingWidthOf32);

// Builds one row after another. Its bookkeeping starts as zeros, or as NULL where it can be.
class GroupRow {
 public:
  GroupRow(const Shape& shape, int64 origin);

  // NOLINTBEGIN(readability-make-member-function-const): they change the row.
  void set_column(int index, NullableDatum value) {
    values[index] = value.value;
    nulls[index] = value.isnull;
  }
  void set(Bookkeeping column, Datum value) { values[width_ + column] = value; }
  void set(Bookkeeping column, NullableDatum value) { set_column(width_ + column, value); }
  // NOLINTEND(readability-make-member-function-const)
  void set_span(TimeSpan span);
  void set_kind(RowKind kind);

  // Takes the shape's columns and the span from a query's row, starting at that column.
  void load(const TupleTableSlot& row, int first);

  // Makes NULL the measures from which nothing can be taken out.
  void keep_only_counts_and_sums();
  // Makes all measures NULL, and gives it that many events.
  void keep_only_keys(int64 events);

  // Makes it an *overflow* row, which has further members of its distinct counts' sets, and counts
  // no events. Returns whether it has any such members.
  bool keep_only_hidden_sets();

  RowKind kind() const { return row_kind_of(values[width_ + kKind]); }
  int64 events() const;
  TimeSpan span() const;

  Datum* values;
  bool* nulls;

 private:
  const Shape& shape_;
  int width_;
  Datum kinds_[kRowKindCount] = {};
  MemoryContext context_;
};

}  // namespace hll::pg
