// Chooses the few roll-ups that serve the queries best.
#pragma once

#include "pg/suggestions/candidates.h"

namespace hll::pg {

constexpr int kMostSuggestions = 8;

// What the table's present roll-ups have left over.
struct Room {
  int rollups;
  double bytes;
};

// What a level must cost less than, for a roll-up to be worth suggesting for it.
Cost cost_to_beat(const WantedLevel& level);

// A List of Candidate, with sizes from the large sample.
List* choose_rollups(Candidates* candidates, const Needs& needs, Room room);

// For a level: the need by which a chosen roll-up serves it best, and that roll-up. Both are null
// if none does.
struct Service {
  const Need* need;
  Candidate* rollup;
};
// One for each level, by its index.
Service* services_by(const List* chosen, const Candidates& candidates, const Needs& needs);

}  // namespace hll::pg
