// All of a query's grouping sets, within one memory limit. A plain GROUP BY is one set.
//
// A set that no other contains is a "base": it has a Grouper, which gets every row. The rest are
// derived from the bases' groups.
#pragma once

#include "pg/batch/grouping/derived_sets.h"
#include "pg/batch/grouping/distinct_state.h"

namespace hll::pg {

class GroupingSets {
 public:
  // `layout` has all keys. `argument_fields` are the Fields that the measures read.
  GroupingSets(const GroupingPlan& plan, const Layout& layout, const List* argument_fields);

  void add_rows(const Batch& batch);

  // After the last input. Also gives a value for every key of the query. Null at the end.
  Group next_group(int* set, NullableDatum* keys);

  // A worker gives its bases' groups as blocks instead, and the leader adds those.
  bool next_block(StringInfo block);
  void add_block(Bytes block);

  // For a worker that sends its groups whenever they fill the memory, and then starts afresh.
  void keep_in_memory();
  bool is_full() const { return bases_memory() > std::min(memory_limit_, kMostMemberBytes); }
  // Whether an exact set could outgrow one value, if much more input came before the next clear().
  bool may_have_large_set() const;

  // After the last input: whether all groups are in memory, and stay there.
  bool can_rewind() const;
  void rewind();
  void clear();

  size_t peak_memory() const;
  size_t disk_bytes() const;

 private:
  struct Base {
    int set;
    int key_mask;
    Grouper* grouper;
  };

  void start_results();
  bool move_to_next_pass();
  void get_keys(Group group, NullableDatum* keys) const;
  size_t bases_memory() const;
  void share_memory_with(Grouper* base);
  void share_memory_with_derived();

  int key_count_;
  bool has_group_without_rows_;
  size_t memory_limit_;
  size_t peak_memory_ = 0;
  size_t disk_bytes_at_clear_ = 0;
  Base* bases_;
  Vector* part_columns_;
  BatchSize part_size_;
  int base_count_ = 0;
  DerivedSets* derived_ = nullptr;

  // While results are read:
  bool has_started_results_ = false;
  int current_ = 0;  // The base whose groups come next, or base_count_ after the last.
  Group last_group_ = nullptr;
};

}  // namespace hll::pg
