// Proposes the keys and measures that a level needs. It may err: only what routing's own matcher
// accepts is used.
#pragma once

#include "pg/routing/router.h"
#include "pg/suggestions/terms.h"

namespace hll::pg {

struct Proposal {
  Bitmapset* terms;  // Without a time key.
  Var* time;         // The column for that key, or null if any will do.
  // Why it lacks something that the level needs, or null.
  const char* gap;
};

// A List of Proposal, with the most obvious one first.
List* proposals_for(const StudiedLevel& studied, Terms* terms);

// The time zones that the level's expressions name, and the session's, as Strings.
List* zones_for(const StudiedLevel& studied);

}  // namespace hll::pg
