// A roll-up whose source has rows on other servers is polled: no trigger sees those change, so each
// refresh counts the times within `follow` again. Earlier times are sealed.
#pragma once

#include "pg/rollup/catalog/state.h"

namespace hll::pg {

// This goes by the catalog as it is now, and not by a snapshot.
bool is_polled(const Rollup& rollup);

// postgres_fdw keeps the snapshot of a transaction's first query on a shard. So a refresh in one
// that has read a foreign table may see the shards as they were at its start.
bool may_have_read_shards(const Rollup& rollup);

Time start_of_follow(const Rollup& rollup);
// What a refresh must count: all that has been within `follow` at any time since the last one.
TimeSet times_to_poll(const Rollup& rollup, const RollupState& state);

// For a new query or a new `follow`. Refuses a remote source without one.
void require_follow_if_remote(const Definition& definition, const RollupOptions& options);
// Says what polling means, and warns if a shard would send its rows. SPI must not be connected.
void explain_polling(const Rollup& rollup);
// For a read that had to count such a table, since there is no `follow`.
void warn_of_remote_table(const Rollup& rollup, Oid table);

// Plans a query of the source's leaves so that a foreign table aggregates its rows wherever it can.
PlannedStmt* plan_for_shards(const char* text);

}  // namespace hll::pg
