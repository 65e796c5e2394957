// The keys and measures of one grouping set, and where each lies in a group's memory.
#pragma once

#include "pg/batch/grouping/grouping_plan.h"
#include "pg/batch/grouping/measure.h"
#include "pg/batch/grouping/measure_argument.h"
#include "pg/batch/rows/key.h"

namespace hll::pg {

// A column of the batches that are grouped.
struct Field {
  int column;
  Storage storage;
};

struct Layout {
  Key* keys;
  int key_count;
  // What a row needs to be grouped: each key, and then the other columns that measures read.
  Field* fields;
  int field_count;
  int column_count;  // Of a batch.

  Measure** measures;
  MeasureArgument* arguments;  // Of each measure.
  int measure_count;
  size_t state_bytes;
  bool is_order_sensitive;

  ExprContext* expressions;
  // Takes what keys and measures allocate along the way. Any of them may reset it.
  MemoryContext garbage;

  void release_states(Group group) const {
    for (int m = 0; m < measure_count; ++m) measures[m]->release(group);
  }
};

}  // namespace hll::pg
