// A pass fills the table with inner rows, and looks up each outer row. Inner rows that do not fit
// wait on disk, and so do the outer rows that might match them, with a note of whether they have
// had a match. Later passes join those.
#include "pg/batch/scan/hash_join.h"
#include "pg/batch/rows/inspection.h"
#include "pg/batch/scan/join_input.h"
#include "pg/batch/scan/join_spill.h"
#include "pg/batch/scan/join_table.h"
#include "pg/support/scratch.h"

extern "C" {
#include "executor/executor.h"
#include "executor/nodeHash.h"
#include "nodes/makefuncs.h"
#include "optimizer/tlist.h"
}

namespace hll::pg {
namespace {

HashJoin* plan_of(const PlanState* node) { return castNode(HashJoin, node->plan); }
::Hash* hash_plan_of(const PlanState* node) {
  return reinterpret_cast<::Hash*>(innerPlan(node->plan));
}

List* vars_of_side(const List* expressions, int side) {
  List* vars = NIL;
  foreach_ptr (Var, var, vars_in(as_node(const_cast<List*>(expressions)))) {
    if (static_cast<int>(var->varno) == side) vars = lappend(vars, var);
  }
  return vars;
}

List* expressions_beside(const List* outputs, const Join& join) {
  return list_concat(list_concat_copy(outputs, join.joinqual), join.plan.qual);
}

// Whether it only scans tables, by conditions that raise no error.
bool is_harmless(const Plan* plan) {
  if (IsA(plan, Append)) {
    foreach_ptr (Plan, part, reinterpret_cast<const Append*>(plan)->appendplans) {
      if (!is_harmless(part)) return false;
    }
    return true;
  }
  const bool is_scan = IsA(plan, SeqScan) || IsA(plan, IndexScan) || IsA(plan, IndexOnlyScan) ||
                       IsA(plan, BitmapHeapScan);
  return is_scan && !can_fail_on_a_row(as_node(plan->qual)) &&
         !can_fail_on_a_row(as_node(get_tlist_exprs(plan->targetlist, true)));
}

class BatchJoin final : public BatchSource {
 public:
  BatchJoin(PlanState* node, const List* outputs, SourceMaker source_of)
      : node_(node),
        hash_(castNode(HashState, innerPlanState(node))),
        join_(plan_of(node)->join),
        context_(CreateExprContext(node->state)),
        outer_vars_(vars_of_side(expressions_beside(outputs, join_), OUTER_VAR)),
        inner_vars_(vars_of_side(expressions_beside(outputs, join_), INNER_VAR)),
        outer_(plan_of(node), plan_of(node)->hashkeys,
               lappend(list_copy(outer_vars_), makeBoolConst(false, false)), keeps_unmatched(),
               outerPlanState(node), source_of, context_),
        inner_(plan_of(node), hash_plan_of(node)->hashkeys, inner_vars_, false,
               outerPlanState(hash_), source_of, context_),
        table_(inner_.keys, inner_.key_count, inner_vars_, needs_all_matches(),
               get_hash_memory_limit()),
        spill_(inner_.shape, outer_.shape, get_hash_memory_limit()),
        join_conditions_(compile_each(over_pairs(join_.joinqual), context_)),
        outputs_(over_pairs(join_.plan.qual), over_pairs(outputs), context_),
        pair_shape_(ExecTypeFromExprList(list_concat_copy(outer_vars_, inner_vars_))),
        buffers_(allocate<VectorBuffer>(current_arena(), pair_shape_->natts)),
        columns_(allocate_zeroed<Vector>(pair_shape_->natts)) {}

  bool next(Batch* batch, int most) override {
    if (stage_ == Stage::kNew) start();
    for (;;) {
      CHECK_FOR_INTERRUPTS();
      MemoryContextReset(CurrentMemoryContext);
      if (outputs_.has_more()) {
        *batch = next_outputs(most);
        if (batch->count > 0) return true;
      } else if (stage_ == Stage::kMatches) {
        pair_matches();
      } else if (stage_ == Stage::kLeftovers) {
        pair_leftovers();
      } else if (stage_ == Stage::kOuterRows) {
        read_outer_rows(most);
      } else {
        return false;
      }
    }
  }

  void restart() override {
    ReScanExprContext(context_);
    outer_.restart();
    spill_.clear();
    outputs_.start({});
    stage_ = Stage::kNew;
  }

  bool reads_pages() const override { return outer_.source->reads_pages(); }

 private:
  // What comes once the pairs so far have been given.
  enum class Stage : uint8_t { kNew, kOuterRows, kMatches, kLeftovers, kEnded };

  bool keeps_unmatched() const {
    return join_.jointype == JOIN_LEFT || join_.jointype == JOIN_ANTI;
  }
  bool needs_all_matches() const {
    return join_.joinqual != NIL ||
           !(join_.inner_unique || join_.jointype == JOIN_SEMI || join_.jointype == JOIN_ANTI);
  }

  // A batch of pairs has the outer columns, and then the inner ones.
  List* over_pairs(const List* expressions) const {
    return castNode(List, replace_by_columns(as_node(const_cast<List*>(expressions)),
                                             list_concat_copy(outer_vars_, inner_vars_)));
  }

  // PostgreSQL leaves one side unread if the other has no rows, and mostly looks for an outer row
  // first. That decides which errors a query raises. The look goes row by row, so it is put off
  // where reading the inner side does no harm.
  void start() {
    stage_ = Stage::kEnded;
    passes_ = 1;
    const Plan* outer = outerPlan(node_->plan);
    const Plan* inner = hash_->ps.plan;
    const bool looks = keeps_unmatched() || outer->startup_cost < inner->total_cost;
    const bool looks_later = inner->total_cost < outer->total_cost &&
                             is_harmless(outerPlan(inner)) &&
                             !can_fail_on_a_row(as_node(hash_plan_of(node_)->hashkeys));
    if (looks && !looks_later && !outer_.has_row()) return;
    if (!has_all_inner_rows_ || hash_->ps.chgParam != nullptr) read_inner_plan();
    if (!table_.is_empty() || keeps_unmatched()) {
      stage_ = Stage::kOuterRows;
      return;
    }
    if (looks && looks_later) outer_.has_row();
    outer_.restart();
  }

  void read_inner_plan() {
    inner_.restart();
    in_context(node_->state->es_query_cxt, [&] { ExecReScan(&hash_->ps); });
    if (hash_->ps.instrument != nullptr) InstrStartNode(hash_->ps.instrument);
    const double rows = fill_table();
    if (hash_->ps.instrument != nullptr) InstrStopNode(hash_->ps.instrument, rows);
    has_all_inner_rows_ = !spill_.is_writing();
  }

  // Returns how many rows it has read.
  double fill_table() {
    table_.clear();
    double rows = 0;
    for (Batch batch{}; inner_.next(&batch, kBatchRows); rows += batch.count) {
      uint16 refused[kBatchRows];
      for (const int row : table_.add(batch, refused)) {
        spill_.add_inner(batch, row, table_.hash_of_row(row));
      }
      MemoryContextReset(CurrentMemoryContext);
    }
    if (hash_->ps.instrument != nullptr) note_size_for_explain();
    return rows;
  }

  void note_size_for_explain() {
    HashInstrumentation*& noted = hash_->hinstrument;
    in_context(node_->state->es_query_cxt, [&] {
      if (noted == nullptr) noted = allocate_zeroed<HashInstrumentation>();
    });
    noted->nbuckets_original = noted->nbuckets = std::max(noted->nbuckets, table_.slot_count());
    noted->nbatch_original = noted->nbatch = std::max(noted->nbatch, passes_);
    noted->space_peak = std::max(noted->space_peak, table_.memory());
  }

  void read_outer_rows(int most) {
    if (outer_.next(&outer_rows_, most)) return look_up_outer_rows();
    if (!spill_.next_pass()) {
      stage_ = Stage::kEnded;
      return;
    }
    ++passes_;
    inner_.read_from(spill_.inner());
    outer_.read_from(spill_.outer());
    fill_table();
  }

  void look_up_outer_rows() {
    table_.find(outer_.keys, outer_rows_.columns, outer_rows_.count, matches_);
    const Datum* had_match = outer_rows_.columns[outer_.shape->natts - 1].values;
    const bool any_pair_counts = join_conditions_ == NIL;
    for (int row = 0; row < outer_rows_.count; ++row) {
      has_match_[row] = DatumGetBool(had_match[row]) | (any_pair_counts & (matches_[row] != 0));
    }
    next_outer_row_ = 0;
    stage_ = join_.jointype == JOIN_ANTI ? Stage::kLeftovers : Stage::kMatches;
  }

  void pair_matches() {
    KeyTable::Handle inner_rows[kBatchRows];
    int count = 0;
    int row = next_outer_row_;
    for (; row < outer_rows_.count && count < kBatchRows; row += int{matches_[row] == 0}) {
      paired_outer_rows_[count] = row;
      inner_rows[count] = table_.take(matches_[row]);
      count += int{inner_rows[count] != 0};
    }
    next_outer_row_ = row;
    if (row == outer_rows_.count) stage_ = Stage::kLeftovers;
    for (int i = 0, at = list_length(outer_vars_); i < list_length(inner_vars_); ++i, ++at) {
      columns_[at] = table_.column(i, inner_rows, count, &buffers_[at]);
    }
    start_outputs(count, true);
  }

  // Outer rows that may have a match on disk go there too. Others without one are paired with
  // NULLs.
  void pair_leftovers() {
    stage_ = Stage::kOuterRows;
    if (!spill_.is_writing() && !keeps_unmatched()) return;
    const Rows unmatched = Rows::first(outer_rows_.count).where(paired_outer_rows_, [&](int row) {
      const uint32 hash = table_.hash_of_row(row);
      if (!spill_.awaits(hash) || (has_match_[row] && !needs_all_matches())) {
        return !has_match_[row];
      }
      spill_.add_outer(outer_rows_, row, has_match_[row], hash);
      return false;
    });
    for (int at = list_length(outer_vars_); at < pair_shape_->natts; ++at) {
      std::fill_n(buffers_[at].nulls, unmatched.count, true);
      columns_[at] = buffers_[at].vector(true);
    }
    if (keeps_unmatched()) start_outputs(unmatched.count, false);
  }

  void start_outputs(int count, bool are_matches) {
    const bool are_all_once = count == outer_rows_.count && !table_.has_duplicates();
    for (int at = 0; at < list_length(outer_vars_); ++at) {
      const Vector column = outer_rows_.columns[outer_.key_count + at];
      columns_[at] =
          are_all_once ? column : gathered(column, paired_outer_rows_, count, &buffers_[at]);
    }
    are_matches_ = are_matches;
    outputs_.start({columns_, count});
  }

  Batch next_outputs(int most) {
    uint16 kept[kBatchRows];
    int joined = 0;
    const Batch result = outputs_.next(most, [&](Batch& pairs, Rows rows) {
      // One value can be in many pairs.
      if (table_.has_duplicates() || table_.has_large_values()) {
        for (int at = 0; at < pair_shape_->natts; ++at) {
          Storage::of(TupleDescAttr(pair_shape_, at))
              .end_at_large_values(columns_[at], pairs, rows);
          rows = rows.before(pairs.count);
        }
      }
      if (are_matches_ && join_conditions_ != NIL) {
        const Rows tried = rows;
        rows = meeting_all(join_conditions_, pairs, rows, kept);
        for (const int pair : rows) has_match_[paired_outer_rows_[pair]] = true;
        InstrCountFiltered1(node_, tried.before(pairs.count).count - rows.count);
      }
      joined = rows.count;
      return rows;
    });
    if (join_.plan.qual != NIL) InstrCountFiltered2(node_, joined - result.count);
    return result;
  }

  PlanState* node_;
  HashState* hash_;
  const Join& join_;
  ExprContext* context_;
  List* outer_vars_;
  List* inner_vars_;
  JoinInput outer_;  // Its last column says whether the row has had a match in an earlier pass.
  JoinInput inner_;
  JoinTable table_;
  JoinSpill spill_;
  List* join_conditions_;
  Selection outputs_;
  Stage stage_ = Stage::kNew;
  bool has_all_inner_rows_ = false;
  int passes_ = 0;

  Batch outer_rows_{};
  JoinTable::Match matches_[kBatchRows];
  bool has_match_[kBatchRows];
  int next_outer_row_ = 0;

  TupleDesc pair_shape_;
  VectorBuffer* buffers_;
  Vector* columns_;
  uint16 paired_outer_rows_[kBatchRows];
  bool are_matches_ = false;
};

}  // namespace

bool can_join_in_batches(PlanState* node) {
  if (!IsA(node, HashJoinState) || node->plan->parallel_aware) return false;
  const HashJoin* plan = plan_of(node);
  const List* inner_keys = hash_plan_of(node)->hashkeys;
  for (int k = 0; k < list_length(inner_keys); ++k) {
    if (!Key::can_match(list_nth_oid(plan->hashoperators, k),
                        exprType(static_cast<Node*>(list_nth(plan->hashkeys, k))),
                        exprType(static_cast<Node*>(list_nth(inner_keys, k))))) {
      return false;
    }
  }
  // PostgreSQL splits a table that is far too large in one go, and so more cheaply.
  constexpr double kBytesBesideRow = 24;
  const Plan& inner = hash_plan_of(node)->plan;
  if (inner.plan_rows * (kBytesBesideRow + inner.plan_width) >
      JoinSpill::most_bytes_in_one_split(get_hash_memory_limit())) {
    return false;
  }
  List* expressions = expressions_beside(plan->join.plan.targetlist, plan->join);
  return can_batch_join_of(plan->join.jointype, plan->join.joinqual != NIL) &&
         list_length(inner_keys) <= KeyTable::kMostKeys &&
         list_length(vars_of_side(expressions, INNER_VAR)) <= KeyTable::kMostKeys &&
         suits_batches(as_node(list_concat(list_concat(expressions, plan->hashkeys), inner_keys)));
}

BatchSource* join_in_batches(PlanState* node, const List* outputs, SourceMaker source_of) {
  return create<BatchJoin>(node, outputs, source_of);
}

bool can_batch_join_of(JoinType type, bool has_other_condition) {
  // These stop at the first pair that meets the condition, so it must not see later ones.
  if (type == JOIN_SEMI || type == JOIN_ANTI) return !has_other_condition;
  return type == JOIN_INNER || type == JOIN_LEFT;
}

}  // namespace hll::pg
