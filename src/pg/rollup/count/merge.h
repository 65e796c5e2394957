// Makes each affected group anew from the evidence.
#pragma once

#include "pg/rollup/count/judgement.h"

namespace hll::pg {

// Takes each row that a Settlement makes.
struct RowSink {
  void (*take)(const GroupRow& row, void* visitor);
  void* visitor;
  bool wants_hidden_sets;  // Those of the distinct counts. Otherwise they are NULL.

  void operator()(const GroupRow& row) const { take(row, visitor); }
};

// A group's live rows are the recount where there is one, and otherwise the sum of its stored and
// pending rows. Its history is as the judgement says, or else stays as it is.
void merge_groups(const Evidence& evidence, const Judgement& judgement, RowSink sink);

}  // namespace hll::pg
