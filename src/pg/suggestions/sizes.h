// How large a roll-up would be. Its keys are counted together, so it is right for correlated ones.
#pragma once

#include "pg/suggestions/sample.h"

namespace hll::pg {

struct RollupSize {
  double groups;
  double bytes;    // With its indexes.
  double members;  // In all the groups of its largest exact set.
};

class Sizer {
 public:
  Sizer(const Sample& sample, const Terms& terms);

  // Once it is known to exceed `most_bytes`, the rest is not worked out.
  RollupSize size_of(const Bitmapset* terms, double most_bytes);

 private:
  template <typename HashOf>
  double count_distinct(HashOf hash_of);
  // For the cells that have just been counted. Each grows by so much for an event, up to a limit.
  double bytes_in_cells(double for_each_event, double most) const;
  double bytes_of_measure(const Term& measure, RollupSize* size);
  void hash_groups(const Bitmapset* terms);

  const Sample& sample_;
  const Terms& terms_;
  uint64* groups_;  // A hash of each row's keys.
  // A hash table of the cells that rows have been counted into.
  struct Cell {
    uint32 hash;
    uint32 rows;
  };
  Cell* cells_;
  size_t cell_count_;
};

}  // namespace hll::pg
