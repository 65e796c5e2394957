// One side of a hash join. Its batches have the keys, and then the columns that the join needs.
#pragma once

#include "pg/batch/rows/key.h"
#include "pg/batch/rows/selection.h"
#include "pg/batch/scan/batch_source.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace hll::pg {

// Makes the source of a plan's rows, given the numbers of the columns that are needed.
using SourceMaker = BatchSource* (*)(PlanState* plan, const List* columns);

class JoinInput {
 public:
  // The Vars of the keys and columns number the plan's outputs.
  JoinInput(const HashJoin* join, const List* key_expressions, const List* columns,
            bool keeps_null_keys, PlanState* plan, SourceMaker source_of, ExprContext* context);

  // The batch lasts until the next call.
  bool next(Batch* batch, int most);
  // Before the first of those: whether there is a row. It looks no further, and computes no key.
  bool has_row() { return read_source(1); }
  // From now until restart(), it gives the batches of that source.
  void read_from(BatchSource* spilled) { spilled_ = spilled; }
  void restart();

  const int key_count;
  Key* const keys;
  TupleDescData* const shape;
  BatchSource* const source;

 private:
  bool read_source(int most);

  MemoryContext memory_;
  MemoryContext selected_memory_;
  Selection selection_;
  BatchSource* spilled_ = nullptr;
};

}  // namespace hll::pg
