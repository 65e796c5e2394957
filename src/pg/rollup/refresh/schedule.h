// When a roll-up needs its next automatic refresh.
#pragma once

#include "pg/rollup/source/survey.h"

namespace hll::pg {

// DT_NOEND if it needs none. SPI must be connected, as the owner.
TimestampTz when_to_refresh(const Rollup& rollup, const Survey& survey);

// For a reader. Returns whether one is due.
bool ask_for_refresh_if_due(const Rollup& rollup, const Survey& survey);

// Whether nothing has been written since the last refresh, which was a while ago.
bool has_gone_quiet(const Survey& survey);

// The pace after a refresh that is ending now. `recount_start` is 0 unless it read the source.
Pace pace_after_refresh(const Rollup& rollup, Pace last, TimestampTz recount_start,
                        bool is_unattended);

// How long the worker rests after it has spent that long in the source.
inline int64 rest_after(int64 microseconds) { return 4 * microseconds; }

}  // namespace hll::pg
