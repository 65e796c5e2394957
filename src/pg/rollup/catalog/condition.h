#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

// Some of a roll-up's groups, chosen by a condition on their keys.
class GroupChoice {
 public:
  // All groups, and any rows of the table that are in none yet.
  GroupChoice() = default;
  // One boolean expression, by the caller's search path. It keeps the caller's time zone, in which
  // 'day >= current_date' is meant.
  GroupChoice(const char* text, const Rollup& rollup);

  bool is_all() const { return condition_ == nullptr; }

  // A FROM clause with the chosen rows of the stored or the pending table. It has the columns
  // place, keys, kind, events, earliest and latest.
  const char* rows_sql(const Rollup& rollup, Oid table) const;

  // SQL with that clause must run in here.
  template <typename Step>
  void run(Step step) const {
    with_own_settings([&] {
      if (zone_ != nullptr) set_for_now("TimeZone", zone_);
      step();
    });
  }

 private:
  const char* condition_ = nullptr;
  const char* zone_ = nullptr;
};

}  // namespace hll::pg
