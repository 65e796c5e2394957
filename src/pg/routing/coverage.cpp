// The rows' spans of time are joined where they overlap. Such a cluster is used as a whole or not
// at all, so the table is read for exactly the events that no used row has.
#include <utility>

#include "pg/rollup/auto_refresh.h"
#include "pg/rollup/open_captures.h"
#include "pg/rollup/table_rows.h"
#include "pg/routing/coverage.h"
#include "pg/support/catalog.h"
#include "pg/times/time_chain.h"

extern "C" {
#include "access/xact.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parse_oper.h"
#include "storage/lmgr.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
}

namespace hll::pg {
namespace {

struct Piece {
  TimeSpan span;
  ItemPointerData place;
  bool is_pending;
  bool is_exact;  // Its measures are those of events that the table has, and of no others.
};

class Pieces {
 public:
  void add(const Piece& piece) {
    if (count_ == capacity_) {
      pieces_ = static_cast<Piece*>(repalloc_huge(pieces_, (capacity_ *= 2) * sizeof piece));
    }
    pieces_[count_++] = piece;
  }
  Piece* begin() const { return pieces_; }
  Piece* end() const { return pieces_ + count_; }

 private:
  size_t count_ = 0;
  size_t capacity_ = 256;
  Piece* pieces_ = allocate_zeroed<Piece>(capacity_);
};

TimeSpan span_in(const TupleTableSlot& row, int first) {
  return {DatumGetInt64(row.tts_values[first]), DatumGetInt64(row.tts_values[first + 1])};
}

void add_conditions(Query* query, const List* conditions) {
  query->jointree->quals = as_node(make_ands_explicit(list_concat(
      make_ands_implicit(reinterpret_cast<Expr*>(query->jointree->quals)), copy_of(conditions))));
}

// False if it cannot be trusted anywhere.
bool add_doubt(const Rollup& rollup, TimeSpan range, TimeSet* gaps) {
  flush_captures();
  LockRelationOid(rollup.description.stored, AccessShareLock);
  with_upkeep(rollup, [&] {
    const Survey survey(rollup);
    // Polled rows are stale. Or the query would see the table as it is now in some respects.
    if (survey.is_polled || has_newer_groups(rollup) ||
        (IsolationUsesXactSnapshot() && !survey.is_source_unchanged())) {
      gaps->add(range);
    }
    for (const TimeSpan span : survey.doubt) gaps->add(span.intersection(range));
    const Horizon& horizon = survey.state.horizon;
    if (horizon.first_period != nullptr) {
      gaps->add(range.intersection({kInfinitePast, horizon.time}));
    }
    if (when_to_refresh(rollup, survey) <= GetCurrentTimestamp()) ask_for_refresh();
  });
  return !gaps->covers(range);
}

// False if that would take longer than reading the table. A live row is not shown if its group has
// history, whose values it may still hold.
bool add_stored_pieces(const Rollup& rollup, const Route& route, TimeSpan range, Pieces* pieces) {
  Query* query = rollup.owners_query(
      psprintf("SELECT earliest, latest, ctid, shown FROM %s WHERE origin = " INT64_FORMAT
               " AND kind = 'live' AND latest >= " INT64_FORMAT " AND earliest <= " INT64_FORMAT,
               rollup.stored_sql(), rollup.origin, range.earliest, range.latest));
  add_conditions(query, route.group_conditions);
  PlannedStmt* plan = pg_plan_query(query, kCoverageText, 0, nullptr);
  if (plan->planTree->total_cost > route.cost_without) return false;
  plan->jitFlags = 0;
  auto take = [&](const TupleTableSlot& row) {
    pieces->add({span_in(row, 0),
                 *reinterpret_cast<ItemPointer>(DatumGetPointer(row.tts_values[2])), false,
                 DatumGetBool(row.tts_values[3])});
  };
  RowReceiver receiver(&take);
  run_plan(plan, kCoverageText, &receiver.methods);
  return true;
}

void add_pending_pieces(const Rollup& rollup, TimeSpan range, Pieces* pieces) {
  const int width = rollup.shape.width();
  for_each_table_row(rollup.description.pending, [&](const TupleTableSlot& row) {
    const RowKind kind = row_kind_of(row.tts_values[width + kKind]);
    const TimeSpan span = span_in(row, width + kEarliest);
    if (kind < RowKind::kHistory && span.overlaps(range)) {
      pieces->add({span, row.tts_tid, true, kind == RowKind::kLive});
    }
  });
}

// Calls `visit(span, first, end)` for each cluster of sorted pieces.
template <typename Visitor>
void for_each_cluster(const Pieces& pieces, Visitor visit) {
  for (const Piece* first = pieces.begin(); first != pieces.end();) {
    CHECK_FOR_INTERRUPTS();
    TimeSpan span = first->span;
    const Piece* end = first;
    for (; end != pieces.end() && end->span.earliest <= span.latest; ++end) span.extend(end->span);
    visit(span, first, end);
    first = end;
  }
}

void add_unusable_clusters(const Pieces& pieces, const Route& route, TimeSpan range,
                           TimeSet* gaps) {
  List* chains = NIL;
  foreach_ptr (Node, chain, route.chains) chains = lappend(chains, create<TimeChain>(chain));
  const auto is_usable = [&](TimeSpan span, const Piece* first, const Piece* end) {
    // A span does not tell an infinite date from a very late one.
    bool fits =
        span.latest == kNoTime || (span.earliest > kInfinitePast && span.latest < kInfiniteFuture);
    fits = fits && std::all_of(first, end, [](const Piece& piece) { return piece.is_exact; });
    foreach_ptr (TimeChain, chain, chains) fits = fits && chain->is_constant_over(span);
    return fits;
  };
  MemoryContext garbage = HLL_NEW_CONTEXT("hll chains");
  TimeSpan run = kNoTimes;
  in_context(garbage, [&] {
    for_each_cluster(pieces, [&](TimeSpan span, const Piece* first, const Piece* end) {
      if (is_usable(span, first, end)) {
        gaps->add(std::exchange(run, kNoTimes).intersection(range));
      } else {
        run.extend(span);
      }
      reset_if_large(garbage);
    });
  });
  gaps->add(run.intersection(range));
  MemoryContextDelete(garbage);
}

// A gap that touches a cluster takes all of it. That can make the set join other gaps.
void close_gaps(const Pieces& pieces, TimeSpan range, TimeSet* gaps) {
  for (bool has_grown = !gaps->is_empty(); has_grown;) {
    has_grown = false;
    for_each_cluster(pieces, [&](TimeSpan span, const Piece* /*first*/, const Piece* /*end*/) {
      span = span.intersection(range);
      if (!gaps->overlaps(span) || gaps->covers(span)) return;
      gaps->add(span);
      has_grown = true;
    });
  }
}

void group_by(Query* query, Expr* key, bool is_shown) {
  TargetEntry* output =
      makeTargetEntry(key, list_length(query->targetList) + 1, nullptr, !is_shown);
  query->targetList = lappend(query->targetList, output);
  SortGroupClause* clause = makeNode(SortGroupClause);
  clause->tleSortGroupRef = output->ressortgroupref = output->resno;
  get_sort_group_operators(exprType(as_node(key)), false, true, false, &clause->sortop,
                           &clause->eqop, nullptr, &clause->hashable);
  query->groupClause = lappend(query->groupClause, clause);
}

// The planner would take an index range from the query's bounds, and only filter it by the gaps.
Expr* hidden_from_indexes(Expr* condition) {
  BooleanTest* test = makeNode(BooleanTest);
  test->arg = condition;
  test->booltesttype = IS_TRUE;
  return &test->xpr;
}

// It is not rewritten, so it sees all rows. The query's own policies are applied to its result.
PlannedStmt* plan_of_gaps(const Route& route, const TimeSet& gaps) {
  Query* query = nullptr;
  Owner{owner_of(route.source), "Default"}.run([&] {
    const char* time =
        route.time == nullptr
            ? nullptr
            : quote_identifier(get_attname(route.source, route.time->varattno, false));
    // A group without keys must not come from no events.
    query = analyze_select(psprintf(
        "SELECT FROM %s%s WHERE %s HAVING count(*) > 0", route.has_children ? "" : "ONLY ",
        sql_name(route.source),
        time == nullptr ? "true" : gaps.contains_sql(time, getBaseType(route.time->vartype))));
  });
  check_rights_as(query, owner_of(route.source));
  const bool has_several_gaps = gaps.end() - gaps.begin() > 1;
  foreach_ptr (Expr, condition, route.conditions) {
    const bool spans_gaps = has_several_gaps && bounds_in(as_node(condition), route.time) != NIL;
    const bool hides = spans_gaps || misleads_pruning(condition, route.time);
    add_conditions(query, lappend(NIL, hides ? hidden_from_indexes(condition) : condition));
  }
  foreach_ptr (Expr, output, copy_of(route.outputs)) {
    if (!contain_agg_clause(as_node(output))) {
      group_by(query, output, true);
      continue;
    }
    query->targetList =
        lappend(query->targetList,
                makeTargetEntry(output, list_length(query->targetList) + 1, nullptr, false));
  }
  foreach_ptr (Expr, chain, copy_of(route.gap_keys)) group_by(query, chain, false);
  return pg_plan_query(query, kCoverageText, CURSOR_OPT_PARALLEL_OK, nullptr);
}

// Such a scan reads little more than the gaps, though it is priced as if they were scattered.
bool has_bitmap_scan(const Plan* plan) {
  for (; plan != nullptr; plan = outerPlan(plan)) {
    if (IsA(plan, BitmapHeapScan)) return true;
    if (!IsA(plan, Append)) continue;
    foreach_ptr (Plan, part, reinterpret_cast<const Append*>(plan)->appendplans) {
      if (has_bitmap_scan(part)) return true;
    }
  }
  return false;
}

// SERIALIZABLE must see reads of the table itself.
const Rollup* usable_rollup(const Route& route) {
  const Rollup* rollup = IsolationIsSerializable() ? nullptr : Rollup::try_open(route.description);
  const bool is_usable = rollup != nullptr && rollup->fault == nullptr &&
                         rollup->meaning == route.meaning && rollup->why_detached() == nullptr;
  return is_usable ? rollup : nullptr;
}

// False if it is better to read only the table.
bool cover(const Route& route, TimeSpan range, Coverage* coverage) {
  const Rollup* rollup = coverage->rollup = usable_rollup(route);
  TimeSet* gaps = &coverage->gaps;
  Pieces pieces;
  if (rollup == nullptr || !add_doubt(*rollup, range, gaps) ||
      !add_stored_pieces(*rollup, route, range, &pieces)) {
    return false;
  }
  add_pending_pieces(*rollup, range, &pieces);
  std::sort(pieces.begin(), pieces.end(),
            [](const Piece& a, const Piece& b) { return a.span.earliest < b.span.earliest; });
  add_unusable_clusters(pieces, route, range, gaps);
  if (route.time == nullptr && !gaps->is_empty()) return false;
  close_gaps(pieces, range, gaps);
  for_each_cluster(pieces, [&](TimeSpan span, const Piece* first, const Piece* end) {
    if (gaps->overlaps(span)) return;
    for (; first != end; ++first) {
      (first->is_pending ? coverage->pending : coverage->stored).add(first->place);
    }
  });
  pfree(pieces.begin());
  coverage->stored.sort();
  if (gaps->is_empty()) return true;
  coverage->gap_plan = plan_of_gaps(route, *gaps);
  // Its estimates are for scattered rows, and would have it compiled for a few thousand.
  coverage->gap_plan->jitFlags = 0;
  const bool has_rows = !coverage->stored.is_empty() || !coverage->pending.is_empty();
  const Plan* plan = coverage->gap_plan->planTree;
  return !has_rows || plan->total_cost <= route.cost_without || has_bitmap_scan(plan);
}

}  // namespace

TimeSpan range_within(const List* bounds) {
  TimeSpan range = kAllTimes;
  foreach_ptr (Node, bound, bounds) range = range.intersection(TimeChain(bound).where_true());
  return range;
}

Coverage Coverage::of(const Route& route) {
  const TimeSpan range = range_within(route.bounds);
  Coverage coverage{};
  if (range.is_empty() || cover(route, range, &coverage)) return coverage;
  coverage = {};
  coverage.gaps.add(range);
  coverage.gap_plan = plan_of_gaps(route, coverage.gaps);
  return coverage;
}

}  // namespace hll::pg
