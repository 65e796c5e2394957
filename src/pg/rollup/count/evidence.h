// The rows from which a Settlement is worked out: the pending ones, the stored ones that they
// affect, those recounted from the table, and what has been concluded from these.
#pragma once

#include "pg/rollup/catalog/group_row.h"
#include "pg/rollup/query/periods.h"
#include "pg/rollup/source/survey.h"

extern "C" {
#include "storage/itemptr.h"
#include "utils/tuplestore.h"
}

namespace hll::pg {

// The moment of a loss. Restored rows' moments are counted from it, and ours from 0.
constexpr int64 kBeforePendingRows = -(int64{1} << 62);

// Rows with the stored table's columns, which SQL can read under a name while SPI is connected.
class RowSet {
 public:
  RowSet(const Rollup& rollup, const char* name);

  void add(const GroupRow& row);
  bool is_empty() const { return relation_->md.enrtuples == 0; }
  const char* from_sql() const { return aliased_sql(relation_->md.name, shape_); }
  void close();

 private:
  const Shape& shape_;
  TupleDesc columns_;
  Tuplestorestate* rows_;
  EphemeralNamedRelation relation_;
};

// Takes each row that a Settlement makes.
struct RowSink {
  void (*take)(const GroupRow& row, void* visitor);
  void* visitor;

  void operator()(const GroupRow& row) const { take(row, visitor); }
};

// Places in the stored table.
class Places {
 public:
  void add(const ItemPointerData& place);
  bool is_empty() const { return count_ == 0; }
  size_t size() const { return count_; }
  const ItemPointerData& operator[](size_t index) const { return places_[index]; }
  // These two need sort() after the last add().
  void sort();
  bool contains(const ItemPointerData& place) const;
  bool equals(const Places& other) const;

  Argument argument() const;
  // A copy in the current context.
  Places copy() const;

 private:
  ItemPointerData* places_ = nullptr;
  size_t count_ = 0;
  size_t capacity_ = 0;
};

class Evidence {
 public:
  Evidence(const Rollup& rollup, const Survey& survey);

  // Reads the table at these times too. Unless it is polled, also in all periods that have events
  // at them.
  void recount(const TimeSet& times);
  // The same for these periods.
  void recount(const Periods& whole);
  // Finds the stored rows of every group that has a pending or recounted row, and of every period
  // that has been recounted.
  void find_affected_rows();

  // A FROM clause with all these rows. It needs affected.argument() as $1.
  const char* from_sql() const;
  // SQL: whether the recount has replaced a row's events.
  const char* is_recounted_sql() const;
  // SQL: whether a row may repeat what a restored row has. A restore that loads both the
  // events and the roll-up's tables makes such rows.
  const char* may_be_duplicate_sql() const;

  // With only pending rows to merge, the text of a query on these is the same at each read.
  Planning planning() const {
    return region.is_empty() && findings.is_empty() ? Planning::kKept : Planning::kAfresh;
  }

  void close();

  const Rollup& rollup;
  const Survey& survey;
  TimeSet region;  // The times that have been recounted.
  Places affected;
  bool has_stored_rows = false;
  bool has_history = false;
  RowSet recounted;
  RowSet findings;
  // The newcomers among the leaves that came with rows of their own.
  List* filled_leaves = NIL;
  // The OIDs of those among them that are back with more rows than they left with.
  List* grown_leaves = NIL;
  // Those whose rows have only moved to new leaves.
  Periods moved;
  int64 lost_events = 0;  // In the findings.

 private:
  void widen_region(bool by_periods);
  void count_new_times(const TimeSet& before);
  Time latest_counted_time() const;
  const char* slices_sql() const;
  const char* leaf_by_leaf_sql(const char* condition, bool by_leaf) const;
  void count_rows(const char* condition);

  Periods periods_;
};

// SQL: whether a row is from one of the leaves with these OIDs.
const char* in_leaves_sql(const List* ids);

}  // namespace hll::pg
