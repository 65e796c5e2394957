// What would serve the levels of the wanted queries, by the word of routing's own matcher.
#pragma once

#include "pg/suggestions/proposals.h"
#include "pg/suggestions/workload.h"

namespace hll::pg {

// A level of a wanted query that summarizes the table.
struct WantedLevel {
  int index;  // Among all of them.
  WantedQuery* query;
  const StudiedLevel* studied;
  // As the studied level has them, but for a wide range where its bounds are parameters.
  Cost plain_cost;
  double events;
};

// How a level reads a roll-up that fits it.
struct Access {
  double raw_share;  // As a Route has it.
  bool reads_sets;
  bool lists_members;
};

// Any roll-up that covers these terms serves the level.
struct Need {
  const WantedLevel* level;
  Bitmapset* terms;  // They have a time key only if the level uses the time.
  Access access;
  // Whether a roll-up may be made just for it. Otherwise longer periods would do as well.
  bool is_economical;
};

class Needs {
 public:
  // Each query that has a level without a need gets the reason.
  Needs(const List* queries, Terms* terms, double table_rows);

  const List* levels() const { return levels_; }
  // In the order of their levels.
  const List* all() const { return needs_; }

  // The terms, with a time key if the table has a column for one. Without it, each UPDATE
  // or DELETE would have the whole table counted again.
  Bitmapset* whole_rollup_for(const Bitmapset* terms) const;

  // Whether routing would answer the level from that roll-up, were it cheap enough.
  static bool fits(const WantedLevel& level, const Rollup& rollup);

 private:
  void add_query(WantedQuery* query);
  void add_level(WantedLevel* level);
  // Returns null, or why the proposal does not serve the level.
  const char* add_proposal(WantedLevel* level, const Proposal& proposal);
  void choose_default_key();

  Terms& terms_;
  double table_rows_;
  List* levels_ = NIL;
  List* needs_ = NIL;
  const Term* default_key_ = nullptr;
};

}  // namespace hll::pg
