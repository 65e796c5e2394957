// One aggregating pass over a table, as its owner.
//
// Like ANALYZE, it needs no right on the table or its schema, and ignores row-level security. So
// the query is built rather than written, and callers decide who may learn its result.
#pragma once

#include "pg/statistics/columns.h"

extern "C" {
#include "executor/tuptable.h"
#include "nodes/parsenodes.h"
}

namespace hll::pg {

class AggregateScan {
 public:
  // A foreign table is read with the user mapping of `reader`.
  AggregateScan(Relation table, bool with_children, Oid reader);

  Expr* column(const Column& column) const;
  void add_aggregate(Oid function, List* arguments);

  // The aggregates' results, over all rows committed by now. Workers may take part.
  TupleTableSlot* run();

  bool has_read_other_tables() const { return has_read_other_tables_; }

 private:
  Relation table_;
  Query* query_;
  bool has_read_other_tables_ = false;
};

}  // namespace hll::pg
