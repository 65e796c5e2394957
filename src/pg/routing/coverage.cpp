// The rows' spans of time are joined where they overlap. Such a cluster is used as a whole or not
// at all, so the table is read for exactly the events that no used row has.
#include <utility>

#include "pg/rollup/capture/open_captures.h"
#include "pg/rollup/catalog/rewritten_groups.h"
#include "pg/rollup/catalog/table_rows.h"
#include "pg/rollup/refresh/schedule.h"
#include "pg/routing/coverage.h"
#include "pg/routing/estimate.h"
#include "pg/routing/reads.h"
#include "pg/support/sorted_lists.h"
#include "pg/support/spi.h"
#include "pg/times/time_chain.h"

extern "C" {
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
}

namespace hll::pg {
namespace {

struct Piece {
  TimeSpan span;
  ItemPointerData place;
  bool is_pending;
};

TimeSpan span_in(const TupleTableSlot& row, int first) {
  return {DatumGetInt64(row.tts_values[first]), DatumGetInt64(row.tts_values[first + 1])};
}

// After an UPDATE all over the table, sorting out the few usable rows takes longer than they save.
bool is_mostly_in_doubt(const Rollup& rollup, const TimeSet& doubt, TimeSpan range) {
  if (!doubt.overlaps(range)) return false;
  const char* live = psprintf("FROM %s WHERE origin = $1 AND kind = %s", rollup.stored_sql(),
                              kind_sql(RowKind::kLive));
  const char* query =
      psprintf("SELECT earliest, (SELECT max(latest) %s) %s ORDER BY latest LIMIT 1", live, live);
  const auto take = [&](const TupleTableSlot& row) { range = range.intersection(span_in(row, 0)); };
  with_index_scans([&] {
    for_each_row(query, {{INT8OID, Int64GetDatum(rollup.origin)}}, take, Planning::kKept);
  });
  double doubtful = 0;
  for (const TimeSpan span : doubt) doubtful += span.intersection(range).length();
  return doubtful > kMostRawShare * range.length();
}

// False if it cannot be trusted anywhere.
bool add_doubt(const Rollup& rollup, TimeSpan range, TimeSet* gaps) {
  flush_captures();
  LockRelationOid(rollup.description.stored, AccessShareLock);
  with_upkeep(rollup, [&] {
    const Survey survey(rollup);
    // Polled rows are stale, and anyone may have written unguarded ones. Or the query would see the
    // table as it is now in some respects.
    if (survey.is_polled || !rollup.guards.are_intact || has_newer_groups(rollup) ||
        (IsolationUsesXactSnapshot() && !survey.is_source_unchanged()) ||
        is_mostly_in_doubt(rollup, survey.doubt, range)) {
      gaps->add(range);
    }
    for (const TimeSpan span : survey.doubt) gaps->add(span.intersection(range));
    const Horizon& horizon = survey.state.horizon;
    if (horizon.first_period != nullptr) {
      gaps->add(range.intersection({kInfinitePast, horizon.time}));
    }
    ask_for_refresh_if_due(rollup, survey);
  });
  return !gaps->covers(range);
}

// False if that would take longer than reading the table.
bool add_stored_pieces(const Rollup& rollup, const Route& route, TimeSpan range, List** pieces) {
  PlannedStmt* plan = plan_of_stored_rows(rollup, route, range);
  if (plan->planTree->total_cost > route.cost_without) return false;
  plan->jitFlags = 0;
  auto take = [&](const TupleTableSlot& row) {
    *pieces =
        lappend(*pieces, create<Piece>(Piece{span_in(row, 0), place_in(row.tts_values[2]), false}));
  };
  RowReceiver receiver(&take);
  run_plan(plan, kCoverageText, &receiver.methods);
  return true;
}

void add_pending_pieces(const Rollup& rollup, TimeSpan range, List** pieces) {
  const int width = rollup.shape.width();
  for_each_table_row(rollup.description.pending, [&](const TupleTableSlot& row) {
    const RowKind kind = row_kind_of(row.tts_values[width + kKind]);
    const TimeSpan span = span_in(row, width + kEarliest);
    // The times of all other changes are in doubt.
    if (adds_to_table(kind) && span.overlaps(range)) {
      *pieces = lappend(*pieces, create<Piece>(Piece{span, row.tts_tid, true}));
    }
  });
}

const Piece& piece_at(const List* pieces, int index) {
  return *static_cast<Piece*>(list_nth(pieces, index));
}

// Calls `visit(span, first, end)` with the positions of each cluster of sorted pieces.
template <typename Visitor>
void for_each_cluster(const List* pieces, Visitor visit) {
  for (int first = 0, end = 0; first < list_length(pieces); first = end) {
    CHECK_FOR_INTERRUPTS();
    TimeSpan span = piece_at(pieces, first).span;
    for (; end < list_length(pieces) && piece_at(pieces, end).span.earliest <= span.latest; ++end) {
      span.extend(piece_at(pieces, end).span);
    }
    visit(span, first, end);
  }
}

void add_unusable_clusters(const List* pieces, const List* chains, TimeSpan range, TimeSet* gaps) {
  const auto is_usable = [&](TimeSpan span) {
    // A span does not tell an infinite date from a very late one.
    bool fits = span.latest == kNullTime ||
                (span.earliest > kInfinitePast && span.latest < kInfiniteFuture);
    foreach_ptr (TimeChain, chain, chains) fits = fits && chain->is_constant_over(span);
    return fits;
  };
  MemoryContext garbage = HLL_NEW_CONTEXT("hll chains");
  TimeSpan run = kEmptySpan;
  in_context(garbage, [&] {
    for_each_cluster(pieces, [&](TimeSpan span, int /*first*/, int /*end*/) {
      if (is_usable(span)) {
        gaps->add(std::exchange(run, kEmptySpan).intersection(range));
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
void close_gaps(const List* pieces, TimeSpan range, TimeSet* gaps) {
  for (bool has_grown = !gaps->is_empty(); has_grown;) {
    has_grown = false;
    for_each_cluster(pieces, [&](TimeSpan span, int /*first*/, int /*end*/) {
      span = span.intersection(range);
      if (!gaps->overlaps(span) || gaps->covers(span)) return;
      gaps->add(span);
      has_grown = true;
    });
  }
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
  // Disabling a guard does not wait for this transaction's locks.
  AcceptInvalidationMessages();
  const Rollup* rollup = IsolationIsSerializable() ? nullptr : Rollup::try_open(route.description);
  const bool is_usable = rollup != nullptr && rollup->fault == nullptr &&
                         rollup->meaning == route.meaning && rollup->why_detached() == nullptr;
  return is_usable ? rollup : nullptr;
}

// False if it is better to read only the table.
bool cover(const Route& route, TimeSpan range, Coverage* coverage) {
  const Rollup* rollup = coverage->rollup = usable_rollup(route);
  TimeSet* gaps = &coverage->gaps;
  List* chains = NIL;
  foreach_ptr (Node, chain, route.chains) {
    chains = lappend(chains, TimeChain::unless_failing(chain));
    if (llast(chains) == nullptr) return false;
  }
  List* pieces = NIL;
  if (rollup == nullptr || !add_doubt(*rollup, range, gaps) ||
      !add_stored_pieces(*rollup, route, range, &pieces)) {
    return false;
  }
  add_pending_pieces(*rollup, range, &pieces);
  sort_by_id<Piece>(pieces, [](const Piece& piece) { return piece.span.earliest; });
  add_unusable_clusters(pieces, chains, range, gaps);
  if (route.time == nullptr && !gaps->is_empty()) return false;
  close_gaps(pieces, range, gaps);
  for_each_cluster(pieces, [&](TimeSpan span, int first, int end) {
    if (gaps->overlaps(span)) return;
    for (; first != end; ++first) {
      const Piece& piece = piece_at(pieces, first);
      (piece.is_pending ? coverage->pending : coverage->stored).add(piece.place);
    }
  });
  list_free_deep(pieces);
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

bool has_unseen_rows(const Rollup& rollup) {
  bool found = false;
  with_upkeep(rollup, [&] { found = Survey(rollup).has_unseen_changes; });
  return found;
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
