// Maintenance of the source often ends with a refresh, in the transaction that has locked a
// partition. If another refresh waited for that partition while it kept its turn, the two would
// deadlock. So a refresh finds out first whether it can read what it must.
#pragma once

#include "pg/rollup/source/survey.h"

namespace hll::pg {

// What a recount does if another transaction has locked one of its tables.
enum class IfLocked : uint8_t { kWait, kGiveUp };

// Locks the tables that a recount of those times reads. If another transaction has one of them, it
// locks none, and returns that one. Otherwise it returns InvalidOid.
Oid try_locking_source(const Rollup& rollup, const Survey& survey, const TimeSet& times);

}  // namespace hll::pg
