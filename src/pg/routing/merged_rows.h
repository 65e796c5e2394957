// A scan that runs once for each window of a rolling count would give each day's rows many times.
// Instead, the rows of a *block* of neighbouring clusters are merged once, by the keys that the
// scan gives. A block has 1, 2, 4 or more clusters, and starts at a multiple of that number. So any
// window is a few blocks, and each block is made from two smaller ones.
#pragma once

#include "pg/batch/grouping/aggregation.h"
#include "pg/batch/scan/row_buffer.h"
#include "pg/routing/coverage.h"
#include "pg/routing/piece_reader.h"

namespace hll::pg {

struct MergedRow {
  Datum* values;
  bool* nulls;
};

class MergedRows {
 public:
  // It lives in the current context. `shape` is that of the scan's rows.
  MergedRows(const Route& route, const Timeline& timeline, TupleDesc shape);

  // Returns a List of MergedRow for the coverage's clusters, which lasts until the next call.
  // `unmerged` gets the numbers of any clusters for which no block could be made.
  List* rows_for(const Coverage& coverage, PieceReader& reader, List** unmerged);

 private:
  struct Block {
    int64 id;
    List* rows;
  };

  void forget_blocks();
  int largest_level_at(const Coverage& coverage, int position) const;
  const Block* block(int level, int first_cluster, PieceReader& reader);
  void add(const Datum* values, const bool* nulls);
  void add(const Batch& rows);
  // False if there is no room for them.
  bool take_groups(List** rows);

  const Timeline& timeline_;
  TupleDesc shape_;
  List* result_columns_ = NIL;  // For each result of the aggregation, its column of the scan.
  List* result_types_ = NIL;
  List* set_columns_ = NIL;          // The scan's columns that have exact sets.
  size_t set_bytes_ = 0;             // Of those in the block at hand.
  bool has_too_large_sets_ = false;  // One value might not hold their union, so no block is made.
  Aggregation* aggregation_;
  RowBuffer input_;
  MemoryContext scratch_;

  MemoryContext blocks_context_;
  HTAB* blocks_ = nullptr;
  int runs_with_room_ = 0;  // Since the blocks were last forgotten.
};

}  // namespace hll::pg
