// Runs a roll-up's query over rows that are handed to it, as its owner.
#pragma once

#include <optional>

#include "pg/batch/grouping/aggregation.h"
#include "pg/batch/scan/row_buffer.h"
#include "pg/rollup/catalog/group_row.h"
#include "pg/rollup/query/definition.h"
#include "pg/rollup/query/owner.h"
#include "pg/support/scratch.h"

namespace hll::pg {

// Rows with different tags stay in different groups.
class Capture {
 public:
  static constexpr int kExtraColumns = 2;

  // It lives in the current context. `name` is for errors. With checksums, each group also gets the
  // sum of its rows' hashes.
  Capture(Definition& definition, Owner owner, const char* name, bool has_checksums);

  MemoryContext context() const { return context_; }

  // A query with the most keys leaves no room for a tag. All its rows must then have the same one.
  bool separates_tags() const { return key_count_ < kMostKeys; }

  // Whether it must be drained, so that no exact set outgrows one value.
  bool has_large_sets() const { return has_large_sets_; }
  // Takes a value for each of the definition's source_columns, in arrays that have room for the
  // extra columns.
  void add(Datum* values, bool* nulls, int32 tag, std::optional<int32> hash);

  // Fills `row` with each group so far, and calls `visit(tag)`, as the owner. Then it is empty.
  template <typename Visitor>
  void drain(GroupRow* row, Visitor visit) {
    as_owner([&] {
      group_buffered_rows();
      for (int32 tag = 0; next_group(row, &tag); MemoryContextReset(scratch_)) visit(tag);
      aggregation_->clear();
      has_large_sets_ = false;
    });
  }

 private:
  template <typename Step>
  void as_owner(Step step) {
    ErrorContextCallback locate{error_context_stack, explain_place, this};
    error_context_stack = &locate;
    owner_.run([&] {
      if (aggregation_ == nullptr) in_context(context_, [&] { start(); });
      in_context(scratch_, step);
    });
    error_context_stack = locate.previous;
    MemoryContextReset(scratch_);
  }

  static void explain_place(void* capture);
  void start();
  GroupingPlan* plan() const;
  void group_buffered_rows();
  bool next_group(GroupRow* row, int32* tag);

  Definition& definition_;
  Owner owner_;
  const char* name_;
  bool has_checksums_;
  bool has_large_sets_ = false;
  List* columns_;
  int key_count_ = 0;
  int32 last_tag_ = 0;
  MemoryContext context_;
  MemoryContext scratch_;
  RowBuffer rows_;

  // Made for the first batch.
  Aggregation* aggregation_ = nullptr;
  Datum* results_ = nullptr;
  bool* result_nulls_ = nullptr;
};

}  // namespace hll::pg
