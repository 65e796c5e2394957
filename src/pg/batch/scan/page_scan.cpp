#include "pg/batch/scan/page_scan.h"
#include "pg/batch/rows/inspection.h"
#include "pg/batch/rows/selection.h"
#include "pg/batch/scan/deformer.h"
#include "pg/support/scratch.h"

extern "C" {
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "utils/rel.h"
}

namespace hll::pg {
namespace {

// tableoid becomes a constant, and ctid the column that the deformer has after the table's own.
List* with_system_columns_replaced(const List* expressions, Relation table) {
  return castNode(
      List, rewrite(as_node(const_cast<List*>(expressions)), [=](Node* node) -> Node* {
        if (!IsA(node, Var) || castNode(Var, node)->varattno > 0) return nullptr;
        if (castNode(Var, node)->varattno == TableOidAttributeNumber) {
          return as_node(makeConst(OIDOID, -1, InvalidOid, sizeof(Oid),
                                   ObjectIdGetDatum(RelationGetRelid(table)), false, true));
        }
        Var* place = copy_of(castNode(Var, node));
        place->varattno = RelationGetNumberOfAttributes(table) + 1;
        return as_node(place);
      }));
}

class PageScan final : public BatchSource {
 public:
  // The expressions are the node's, after with_system_columns_replaced().
  PageScan(ScanState* node, HeapPages* pages, const List* rechecks, const List* conditions,
           const List* outputs, ExprContext* context)
      : node_(node),
        pages_(pages),
        deformer_(
            RelationGetDescr(node->ss_currentRelation),
            columns_in(as_node(list_concat(list_concat_copy(rechecks, conditions), outputs)))),
        rechecks_(conditions_of(rechecks, context)),
        // The planner has put those of row-level security first.
        conditions_(conditions_of(conditions, context)),
        outputs_(NIL, outputs, context),
        can_fail_(can_fail_on_a_row(as_node(list_concat_copy(conditions, outputs)))) {}

  bool next(Batch* batch, int most) override {
    do {
      MemoryContextReset(CurrentMemoryContext);
      while (next_tuple_ == pinned_.count) {
        refill();
        if (!has_ended_ || pinned_.count > 0) continue;
        pinned_.release();
        return false;
      }
      *batch = read_tuples(can_fail_ ? most : kBatchRows);
    } while (batch->count == 0);
    return true;
  }

  void restart() override {
    pinned_.release();
    has_ended_ = false;
    pages_->restart();
    next_tuple_ = 0;
  }
  bool reads_pages() const override { return true; }

 private:
  struct Condition {
    Expression* expression;
    int last_column;
  };

  static List* conditions_of(const List* expressions, ExprContext* context) {
    List* conditions = NIL;
    foreach_ptr (Expr, each, expressions) {
      const Condition condition{compile(each, context), last_column_in(as_node(each))};
      conditions = lappend(conditions, create<Condition>(condition));
    }
    return conditions;
  }

  void refill() {
    pinned_.release();
    next_tuple_ = 0;
    in_context(node_->ps.state->es_query_cxt, [&] {
      while (!has_ended_ && pinned_.wants_page()) {
        CHECK_FOR_INTERRUPTS();
        has_ended_ = !pages_->next(&pinned_);
      }
    });
    if (deformer_.wants_places()) pinned_.find_places();
  }

  // A condition's columns are deformed only for the rows that the earlier ones have kept.
  Rows filter(const List* conditions, Batch& tuples, Rows rows, uint16* kept) {
    foreach_ptr (Condition, condition, conditions) {
      rows = deformer_.deform_through(condition->last_column, tuples, rows);
      rows = condition->expression->filter(tuples, rows, kept);
    }
    return rows;
  }

  Batch read_tuples(int most) {
    CHECK_FOR_INTERRUPTS();
    const int started = std::min({most, size_.rows(), pinned_.count - next_tuple_});
    Batch tuples =
        deformer_.start(pinned_.tuples + next_tuple_, pinned_.places + next_tuple_, started);
    uint16 rechecked[kBatchRows];
    uint16 kept[kBatchRows];
    const Rows found =
        filter(pinned_.need_recheck ? rechecks_ : NIL, tuples, Rows::first(started), rechecked);
    const Rows rows = filter(conditions_, tuples, found, kept);
    const Batch result = outputs_.apply(tuples, deformer_.deform_rest(tuples, rows));
    size_.learn(started, tuples.count);
    next_tuple_ += tuples.count;
    InstrCountFiltered2(node_, tuples.count - found.before(tuples.count).count);
    InstrCountFiltered1(node_, found.before(tuples.count).count - result.count);
    return result;
  }

  ScanState* node_;
  HeapPages* pages_;
  Deformer deformer_;
  List* rechecks_;
  List* conditions_;
  Selection outputs_;
  bool can_fail_;
  BatchSize size_;
  PinnedTuples pinned_;
  int next_tuple_ = 0;
  bool has_ended_ = false;
};

}  // namespace

bool can_scan_by_pages(PlanState* node) {
  if (!has_heap_pages(node)) return false;
  Node* expressions = as_node(list_concat(
      list_concat_copy(node->plan->qual, node->plan->targetlist), index_conditions_of(node->plan)));
  foreach_int (number, columns_in(expressions)) {
    if (number <= 0 && number != TableOidAttributeNumber &&
        number != SelfItemPointerAttributeNumber) {
      return false;
    }
  }
  return suits_batches(expressions);
}

BatchSource* scan_by_pages(PlanState* node, const List* outputs, HeapPages* pages,
                           ExprContext* context) {
  auto* scan = reinterpret_cast<ScanState*>(node);
  const auto over_tuples = [=](const List* expressions) {
    return with_system_columns_replaced(expressions, scan->ss_currentRelation);
  };
  return create<PageScan>(scan, pages, over_tuples(index_conditions_of(node->plan)),
                          over_tuples(node->plan->qual), over_tuples(outputs), context);
}

}  // namespace hll::pg
