// How far a roll-up's periods have expired.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

// The periods before that of `time` have expired.
struct Horizon {
  Time time;
  const char* first_period;  // As text. Null if nothing has expired.

  // These two need SPI, as the owner.
  static Horizon at(const Definition& definition, Time time);
  // Where `expire` puts it as of that time.
  static Horizon wanted_by(const Rollup& rollup, Time now);

  bool has_same_period(const Horizon& other) const;
  // SQL: whether a value of the time key is still kept.
  const char* is_unexpired_sql(const Shape& shape, const char* period) const;
};

}  // namespace hll::pg
