// hll_follow_deletes(), and warnings where it cannot erase a row from a roll-up.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

// Whether hll_follow_deletes() is in force.
bool follows_all_deletes();
// For the rollback of a subtransaction, and with TopSubTransactionId for a transaction's end.
void end_following_deletes(SubTransactionId ended);

// Warns of erasures that no trigger sees, since the rows are on other servers.
void init_erasures();

// History cannot be counted again, so an erased person may still be in its sketches. The erased
// rows are the corrected ones that are pending with that moment.
void warn_of_history_in_erased_groups(const Rollup& rollup, int64 moment);

}  // namespace hll::pg
