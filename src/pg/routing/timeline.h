// A roll-up's rows within a range of times, as a query's snapshot sees them.
#pragma once

#include <utility>

#include "pg/rollup/catalog/rollup.h"
#include "pg/routing/route.h"

namespace hll::pg {

// Rows that follow each other in the stored or the pending table, and whose spans overlap. A period
// is mostly stored at once, so there are far fewer pieces than rows.
struct Piece {
  TimeSpan span;
  int first_row;
  int rows;
  bool is_pending;
};

// Pieces whose spans overlap. They are used together or not at all, so the table can be read for
// exactly the events that no used row has.
struct Cluster {
  TimeSpan span;
  int first_piece;
  int end_piece;
  int rows;
};

class Timeline {
 public:
  // Under the active snapshot. The route must have no parameters. Null if it is better to read only
  // the table, as it is if finding the rows costs more than `most_cost`.
  static const Timeline* of(const Route& route, TimeSpan range, Cost most_cost);

  const Rollup* rollup;
  TimeSet doubt;  // The table must be read at these times.

  int row_count() const { return places_->len / static_cast<int>(sizeof(ItemPointerData)); }
  const ItemPointerData& place(int row) const {
    return reinterpret_cast<const ItemPointerData*>(places_->data)[row];
  }
  // They are in the order of time.
  const Cluster& cluster(int index) const {
    return *static_cast<Cluster*>(list_nth(clusters_, index));
  }
  int cluster_count() const { return list_length(clusters_); }
  // The pieces of the clusters with these numbers, in the order in which they were found.
  List* pieces_of(const List* clusters) const;
  // The first cluster that overlaps the range, and the one after the last.
  std::pair<int, int> clusters_within(TimeSpan range) const;

 private:
  Piece* piece(int index) const { return static_cast<Piece*>(list_nth(pieces_, index)); }
  bool add_doubt(TimeSpan range);
  bool add_stored_pieces(const Route& route, TimeSpan range, Cost most_cost);
  void add_pending_pieces(TimeSpan range);
  void add_row(TimeSpan span, const ItemPointerData& place, bool is_pending);
  void find_clusters();

  StringInfo places_ = makeStringInfo();
  List* pieces_ = NIL;
  List* clusters_ = NIL;
};

// Whether the table may have rows on which the roll-up's query has never run.
bool has_unseen_rows(const Rollup& rollup);

}  // namespace hll::pg
