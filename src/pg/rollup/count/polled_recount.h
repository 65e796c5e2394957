// What polling does differently in a recount. No trigger has seen any change, so it must also tell
// corrections from retention before the rules of history can judge a period.
#pragma once

#include "pg/rollup/count/rules/period.h"

#include "pg/rollup/source/survey.h"

namespace hll::pg {

// No row may have events on both sides of the old seal, the new one, or the last event that is
// known. Returns a List of Time.
List* cuts_for_polling(const Rollup& rollup, const Survey& survey);

// Only in a query of its own does a foreign table get the aggregates. Null if no leaf has times in
// the region.
const char* leaf_by_leaf_sql(const Rollup& rollup, const Survey& survey, const TimeSet& region,
                             const char* condition, const char* more_keys);

class PolledLosses {
 public:
  PolledLosses(const Rollup& rollup, const Survey& survey) : rollup_(rollup), survey_(survey) {}

  // Leaves out of the comparison what has changed within `follow`, unless it may be retention or a
  // reload. This may query the shards.
  void mark(Period* period);

 private:
  bool is_sealed(const Entry& entry) const {
    return entry.span.latest < survey_.state.sealed_until;
  }
  TimeSpan times_lost_to_retention(const Group& group);
  Time retention_cutoff();

  const Rollup& rollup_;
  const Survey& survey_;
  std::optional<Time> cutoff_;
};

}  // namespace hll::pg
