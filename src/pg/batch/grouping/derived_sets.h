// The grouping sets that another one contains, such as all but the first of a ROLLUP or CUBE. They
// never see a row: each finished group of the larger set is merged into one group of each. They
// share a table, in which a key outside the set is NULL, and the set's number is one more key.
#pragma once

#include "pg/batch/grouping/grouper.h"

namespace hll::pg {

class DerivedSets {
 public:
  // `layout` has all keys. `sources` is the plan's source_sets().
  DerivedSets(const Layout& layout, const List* sets, const List* sources, size_t memory_limit);

  // Makes the groups of the sets without keys, which exist even without rows.
  void start();
  // Takes a finished group of the set `source`, with a value for every key of the query.
  void add(int source, Group group, const NullableDatum* keys);

  // After the last add(). Null at the end.
  Group next_group(int* set, NullableDatum* keys);

  Grouper& grouper() { return grouper_; }
  void clear();

 private:
  int query_keys() const { return grouper_.layout().key_count - 1; }
  bool is_derived(int set) const { return list_nth_int(sources_, set) != set; }
  void fill_keys(int set, const NullableDatum* all, NullableDatum* keys) const;
  void flush();

  const List* sets_;
  const List* sources_;
  Grouper grouper_;
  StringInfo states_;
  StringInfo block_;
};

}  // namespace hll::pg
