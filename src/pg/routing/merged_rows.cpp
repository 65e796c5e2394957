#include "pg/routing/merged_rows.h"
#include "core/exact/stored_set.h"
#include "pg/rollup/query/rewriter.h"
#include "pg/support/catalog.h"
#include "pg/support/scratch.h"

extern "C" {
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "utils/datum.h"
#include "utils/hsearch.h"
}

namespace hll::pg {
namespace {

Aggref* merge_of(Expr* column, int index, const Rollup& rollup) {
  if (index < 0) return call_of_built_in(index == kEarliestTimeColumn ? "min" : "max", column);
  const ShapeColumn& measure = rollup.shape.column(index);
  if (measure.is_additive()) return call_of_built_in("sum", column);
  if (measure.role == ColumnRole::kSketch) {
    return make_aggregate(own_function("hll_union_agg", {measure.type}), lappend(NIL, column));
  }
  Aggref* extreme = with_value(rollup.definition->column(index).aggregate, column);
  extreme->aggfilter = nullptr;
  return extreme;
}

bool is_full(MemoryContext context) {
  return MemoryContextMemAllocated(context, true) > static_cast<size_t>(work_mem) * 1024;
}

}  // namespace

MergedRows::MergedRows(const Route& route, const Timeline& timeline, TupleDesc shape)
    : timeline_(timeline),
      shape_(shape),
      input_(shape),
      scratch_(HLL_NEW_CONTEXT("hll merging")),
      blocks_context_(AllocSetContextCreate(CurrentMemoryContext, "hll merged rows", 0,
                                            ALLOCSET_DEFAULT_INITSIZE, 64 * 1024)) {
  const Rollup& rollup = *timeline.rollup;
  GroupingPlan wanted{};
  List* columns = NIL;
  List* measures = NIL;
  for (int i = 0; i < shape->natts; ++i) {
    const FormData_pg_attribute* form = TupleDescAttr(shape, i);
    Var* column = makeVar(1, i + 1, form->atttypid, form->atttypmod, form->attcollation, 0);
    columns = lappend(columns, column);
    const int index = list_nth_int(route.columns, i);
    if (index < 0 || !rollup.shape.column(index).is_key()) {
      wanted.add_aggregate(merge_of(&column->xpr, index, rollup));
      measures = lappend_int(measures, i);
      if (index >= 0 && rollup.definition->is_set(index)) {
        set_columns_ = lappend_int(set_columns_, i);
      }
      continue;
    }
    wanted.keys = lappend(wanted.keys, column);
    wanted.equalities = lappend_oid(wanted.equalities, rollup.definition->column(index).equality);
    result_columns_ = lappend_int(result_columns_, i);
  }
  wanted.has_group_by = wanted.keys != NIL;
  result_columns_ = list_concat(result_columns_, measures);
  foreach_ptr (Node, result, list_concat_copy(wanted.keys, wanted.aggregates))
    result_types_ = lappend_oid(result_types_, exprType(result));
  GroupingPlan bound{};
  if (!wanted.bind_to_columns(columns, &bound)) elog(ERROR, "could not merge a roll-up's rows");
  aggregation_ = create<Aggregation>(bound, CreateStandaloneExprContext());
  forget_blocks();
}

void MergedRows::forget_blocks() {
  MemoryContextReset(blocks_context_);
  HASHCTL sizes{};
  sizes.keysize = sizeof(int64);
  sizes.entrysize = sizeof(Block);
  sizes.hcxt = blocks_context_;
  blocks_ = hash_create("hll blocks", 64, &sizes, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
  runs_with_room_ = 0;
}

List* MergedRows::rows_for(const Coverage& coverage, PieceReader& reader, List** unmerged) {
  // The windows have moved on. If a single one fills the memory, starting again would not help.
  if (is_full(blocks_context_) && runs_with_room_ > 1) forget_blocks();
  runs_with_room_ += int{!is_full(blocks_context_)};
  List* rows = NIL;
  for (int position = 0; position < list_length(coverage.clusters);) {
    const int first = list_nth_int(coverage.clusters, position);
    int level = largest_level_at(coverage, position);
    const Block* found = block(level, first, reader);
    while (found == nullptr && level > 0) found = block(--level, first, reader);
    if (found != nullptr) {
      rows = list_concat(rows, found->rows);
    } else {
      *unmerged = lappend_int(*unmerged, first);
    }
    position += 1 << level;
  }
  return rows;
}

// A block of level n has 2^n clusters.
int MergedRows::largest_level_at(const Coverage& coverage, int position) const {
  const int first = list_nth_int(coverage.clusters, position);
  const auto fits = [&](int count) {
    const int last = first + count - 1;
    return first % count == 0 && count <= list_length(coverage.clusters) - position &&
           list_nth_int(coverage.clusters, position + count - 1) == last &&
           coverage.can_use_one_row_for(
               {timeline_.cluster(first).span.earliest, timeline_.cluster(last).span.latest});
  };
  int level = 0;
  while (fits(2 << level)) ++level;
  return level;
}

// Null if it is not there, and there is no room to make it.
const MergedRows::Block* MergedRows::block(int level, int first_cluster, PieceReader& reader) {
  CHECK_FOR_INTERRUPTS();
  const int64 id = int64{level} << 32 | first_cluster;
  if (void* known = hash_search(blocks_, &id, HASH_FIND, nullptr)) {
    return static_cast<Block*>(known);
  }
  if (is_full(blocks_context_) || has_too_large_sets_) return nullptr;
  List* halves = NIL;
  for (int half = 0; level > 0 && half < 2; ++half) {
    const Block* part = block(level - 1, first_cluster + (half << (level - 1)), reader);
    if (part == nullptr) return nullptr;
    halves = list_concat(halves, part->rows);
  }
  List* rows = NIL;
  bool has_room = false;
  in_context(scratch_, [&] {
    foreach_ptr (MergedRow, row, halves) add(row->values, row->nulls);
    if (level == 0) {
      reader.start(timeline_, timeline_.pieces_of(lappend_int(NIL, first_cluster)));
      for (Batch batch{}; !has_too_large_sets_ && reader.next(&batch);) add(batch);
      reader.stop();
    }
    has_room = take_groups(&rows);
  });
  MemoryContextReset(scratch_);
  if (!has_room) return nullptr;
  auto* made = static_cast<Block*>(hash_search(blocks_, &id, HASH_ENTER, nullptr));
  made->rows = rows;
  return made;
}

void MergedRows::add(const Datum* values, const bool* nulls) {
  if (input_.add(values, nulls)) return;
  add(input_.batch());
  input_.clear();
}

void MergedRows::add(const Batch& rows) {
  foreach_int (column, set_columns_) {
    const Vector sets = rows.columns[column];
    for (int row = 0; row < rows.count; ++row) {
      if (!sets.is_null(row)) set_bytes_ += toast_raw_datum_size(sets.values[row]);
    }
  }
  has_too_large_sets_ |= set_bytes_ > stored_set::kPartBytes;
  if (!has_too_large_sets_) aggregation_->add(rows);
}

bool MergedRows::take_groups(List** rows) {
  if (input_.batch().count > 0) add(input_.batch());
  set_bytes_ = 0;
  input_.clear();
  const int width = shape_->natts;
  auto* results = allocate_zeroed<Datum>(width);
  auto* nulls = allocate_zeroed<bool>(width);
  bool has_room = !has_too_large_sets_;
  while (has_room && aggregation_->next_row(results, nulls) &&
         (has_room = !is_full(blocks_context_))) {
    in_context(blocks_context_, [&] {
      auto* row =
          create<MergedRow>(MergedRow{allocate_zeroed<Datum>(width), allocate_zeroed<bool>(width)});
      for (int i = 0; i < width; ++i) {
        const int column = list_nth_int(result_columns_, i);
        const FormData_pg_attribute* form = TupleDescAttr(shape_, column);
        row->nulls[column] = nulls[i];
        if (nulls[i]) continue;
        // A sum of bigints is a numeric.
        const bool is_wider =
            list_nth_oid(result_types_, i) == NUMERICOID && form->atttypid == INT8OID;
        row->values[column] = is_wider ? DirectFunctionCall1(numeric_int8, results[i])
                                       : datumCopy(results[i], form->attbyval, form->attlen);
      }
      *rows = lappend(*rows, row);
    });
  }
  aggregation_->clear();
  return has_room;
}

}  // namespace hll::pg
