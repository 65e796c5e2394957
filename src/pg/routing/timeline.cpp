#include <algorithm>

#include "pg/batch/scan/plan_source.h"
#include "pg/rollup/capture/open_captures.h"
#include "pg/rollup/catalog/rewritten_groups.h"
#include "pg/rollup/catalog/table_rows.h"
#include "pg/rollup/refresh/schedule.h"
#include "pg/routing/costs.h"
#include "pg/routing/reads.h"
#include "pg/routing/timeline.h"
#include "pg/support/places.h"
#include "pg/support/sorted_lists.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
}

namespace hll::pg {
namespace {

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

// SERIALIZABLE must see reads of the table itself.
const Rollup* usable_rollup(const Route& route) {
  // Disabling a guard does not wait for this transaction's locks.
  AcceptInvalidationMessages();
  const Rollup* rollup = IsolationIsSerializable() ? nullptr : Rollup::try_open(route.description);
  const bool is_usable = rollup != nullptr && rollup->fault == nullptr &&
                         rollup->meaning == route.meaning && rollup->why_detached() == nullptr;
  return is_usable ? rollup : nullptr;
}

}  // namespace

const Timeline* Timeline::of(const Route& route, TimeSpan range, Cost most_cost) {
  auto* timeline = create<Timeline>();
  timeline->rollup = usable_rollup(route);
  if (timeline->rollup == nullptr || !timeline->add_doubt(range) ||
      !timeline->add_stored_pieces(route, range, most_cost)) {
    return nullptr;
  }
  timeline->add_pending_pieces(range);
  timeline->find_clusters();
  return timeline;
}

// False if the roll-up cannot be trusted anywhere in the range.
bool Timeline::add_doubt(TimeSpan range) {
  flush_captures();
  LockRelationOid(rollup->description.stored, AccessShareLock);
  with_upkeep(*rollup, [&] {
    const Survey survey(*rollup);
    // Polled rows are stale, and anyone may have written unguarded ones. Or the query would see the
    // table as it is now in some respects.
    if (survey.is_polled || !rollup->guards.are_intact || has_newer_groups(*rollup) ||
        (IsolationUsesXactSnapshot() && !survey.is_source_unchanged()) ||
        is_mostly_in_doubt(*rollup, survey.doubt, range)) {
      doubt.add(range);
    }
    for (const TimeSpan span : survey.doubt) doubt.add(span.intersection(range));
    const Horizon& horizon = survey.state.horizon;
    if (horizon.first_period != nullptr) {
      doubt.add(range.intersection({kInfinitePast, horizon.time}));
    }
    ask_for_refresh_if_due(*rollup, survey);
  });
  return !doubt.covers(range);
}

bool Timeline::add_stored_pieces(const Route& route, TimeSpan range, Cost most_cost) {
  PlannedStmt* plan = plan_of_stored_rows(*rollup, route, range);
  if (plan->planTree->total_cost > most_cost) return false;
  plan->jitFlags = 0;
  for_each_batch(plan, kCoverageText, [&](const Batch& batch) {
    for (int row = 0; row < batch.count; ++row) {
      const auto field = [&](int column) { return batch.columns[column].values[row]; };
      add_row({DatumGetInt64(field(0)), DatumGetInt64(field(1))}, place_in(field(2)), false);
    }
  });
  return true;
}

void Timeline::add_row(TimeSpan span, const ItemPointerData& place, bool is_pending) {
  constexpr int kPlaceBytes = sizeof place;
  if (places_->len + kPlaceBytes >= places_->maxlen) enlargeStringInfo(places_, kPlaceBytes);
  const int row = row_count();
  memcpy(places_->data + places_->len, &place, kPlaceBytes);
  places_->len += kPlaceBytes;
  Piece* last = pieces_ == NIL ? nullptr : static_cast<Piece*>(llast(pieces_));
  if (last != nullptr && last->is_pending == is_pending && last->span.overlaps(span)) {
    last->span.extend(span);
    ++last->rows;
  } else {
    pieces_ = lappend(pieces_, create<Piece>(Piece{span, row, 1, is_pending}));
  }
}

void Timeline::add_pending_pieces(TimeSpan range) {
  const int width = rollup->shape.width();
  for_each_table_row(rollup->description.pending, [&](const TupleTableSlot& row) {
    const RowKind kind = row_kind_of(row.tts_values[width + kKind]);
    const TimeSpan span = span_in(row, width + kEarliest);
    // The times of all other changes are in doubt.
    if (adds_to_table(kind) && span.overlaps(range)) add_row(span, row.tts_tid, true);
  });
}

void Timeline::find_clusters() {
  sort_by_id<Piece>(pieces_, [](const Piece& each) { return each.span.earliest; });
  for (int first = 0, end = 0; first < list_length(pieces_); first = end) {
    CHECK_FOR_INTERRUPTS();
    TimeSpan span = piece(first)->span;
    int rows = 0;
    for (; end < list_length(pieces_) && piece(end)->span.earliest <= span.latest; ++end) {
      span.extend(piece(end)->span);
      rows += piece(end)->rows;
    }
    clusters_ = lappend(clusters_, create<Cluster>(Cluster{span, first, end, rows}));
  }
}

List* Timeline::pieces_of(const List* clusters) const {
  List* pieces = NIL;
  foreach_int (number, clusters) {
    for (int i = cluster(number).first_piece; i < cluster(number).end_piece; ++i) {
      pieces = lappend(pieces, piece(i));
    }
  }
  sort_by_id<Piece>(pieces, [](const Piece& each) { return each.first_row; });
  return pieces;
}

std::pair<int, int> Timeline::clusters_within(TimeSpan range) const {
  if (clusters_ == NIL) return {0, 0};
  const auto count_while = [&](auto holds) {
    const ListCell* first = clusters_->elements;
    const auto holds_for = [&](const ListCell& cell) {
      return holds(static_cast<Cluster*>(cell.ptr_value)->span);
    };
    return static_cast<int>(std::partition_point(first, first + cluster_count(), holds_for) -
                            first);
  };
  return {count_while([=](TimeSpan span) { return span.latest < range.earliest; }),
          count_while([=](TimeSpan span) { return span.earliest <= range.latest; })};
}

bool has_unseen_rows(const Rollup& rollup) {
  bool found = false;
  with_upkeep(rollup, [&] { found = Survey(rollup).has_unseen_changes; });
  return found;
}

}  // namespace hll::pg
