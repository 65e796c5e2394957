// A time zone's offsets from UTC. Times are PostgreSQL's timestamps.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "datatype/timestamp.h"
#include "pgtime.h"
}

namespace hll::pg {

inline int64 floor_to(int64 value, int64 step) { return value - (value % step + step) % step; }

struct ZoneRule {
  int64 offset;
  int64 until;  // The first time at which it may not hold.
};

// A null zone is UTC.
inline ZoneRule rule_at(const pg_tz* zone, int64 time) {
  constexpr int64 kUnixEpoch = int64{UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE} * SECS_PER_DAY;
  if (zone == nullptr) return {0, PG_INT64_MAX};
  const pg_time_t seconds = floor_to(time, USECS_PER_SEC) / USECS_PER_SEC - kUnixEpoch;
  long before = 0;
  long after = 0;
  int is_daylight = 0;
  pg_time_t boundary = 0;
  const int found =
      pg_next_dst_boundary(&seconds, &before, &is_daylight, &boundary, &after, &is_daylight, zone);
  if (found < 0) return {0, time + 1};
  return {before * USECS_PER_SEC,
          found == 0 ? PG_INT64_MAX : (boundary + kUnixEpoch) * USECS_PER_SEC};
}

}  // namespace hll::pg
