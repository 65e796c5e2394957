// When a roll-up needs its next automatic refresh.
#pragma once

#include "pg/rollup/source/survey.h"

namespace hll::pg {

// DT_NOEND if it needs none. SPI must be connected, as the owner.
TimestampTz when_to_refresh(const Rollup& rollup, const Survey& survey);

// The pace after a refresh that is ending now. `recount_start` is 0 unless it read the source.
Pace pace_after_refresh(const Rollup& rollup, Pace last, TimestampTz recount_start);

}  // namespace hll::pg
