// Hash aggregation of one grouping set within a memory limit, with no estimate of its groups.
//
// When memory is full, it spills whichever is smaller, groups or rows. If the groups are smaller
// than the rows that made them, it spills the groups and starts afresh. Otherwise it keeps them,
// and spills the rows of all others. Either way a pass writes about as much as it reads, at most,
// unless the groups that it keeps outgrow memory. What it has spilled is grouped in later passes.
#pragma once

#include "pg/batch/grouping/records.h"
#include "pg/batch/grouping/spill.h"
#include "pg/batch/rows/key_table.h"

namespace hll::pg {

class Grouper {
 public:
  Grouper(const Layout& layout, size_t memory_limit);

  void add_rows(const Batch& batch);
  // Takes records. The block must be aligned.
  void add_block(Bytes block);
  // Makes the group even if it gets no row.
  void add_group(const NullableDatum* keys);

  // After the last input: the next group that this pass has finished, or null. It lasts until
  // free_groups() or next_pass().
  Group next_group();
  bool has_ended_pass() const { return has_ended_pass_; }
  void free_groups();
  // Groups the next spill file. False if there is none.
  bool next_pass();

  const Layout& layout() const { return layout_; }
  void get_keys(Group group, NullableDatum* keys) const;

  // Gives the groups of this pass again.
  void rewind() { next_ = table_.first(); }
  void clear();

  void set_memory_limit(size_t limit);
  // From now on it never spills, and its caller must see to the limit.
  void keep_in_memory() { may_spill_ = false; }
  bool has_spilled() const { return spill_.was_used(); }
  size_t memory() const { return table_.memory() + spill_.memory(); }
  size_t peak_memory() const { return peak_memory_; }
  size_t disk_bytes() const { return spill_.disk_bytes(); }

 private:
  // How far a batch got: earlier measures have all its rows, and `measure` those before `row`.
  struct Progress {
    int measure;
    int row;
  };

  int find_groups(const Batch& batch, bool may_admit, Group* groups);
  void add_rows(const Batch& batch, const uint16* next_measures);
  Progress add_to_measures(const Batch& batch, Rows rows, const Group* groups,
                           const uint16* next_measures);
  int add_values(Measure* measure, const MeasureArgument::Values& input, const Group* groups);
  void add_groups(const Batch& keys);

  bool can_spill() const { return may_spill_ && layout_.key_count > 0 && spill_.can_split(); }
  MemoryBudget growth_budget() const;
  void keep_within_limit(bool has_refused_groups);
  void evict_large_groups();
  void spill_group(Group group);
  bool spill_all_groups();
  void start_pass();
  void end_pass();
  void note_memory();

  Layout layout_;
  size_t limit_ = 0;
  bool may_spill_ = true;
  MemoryContext context_;
  KeyTable table_;
  Spill spill_;
  RecordReader* reader_ = nullptr;  // Made when first needed.
  size_t peak_memory_ = 0;
  size_t most_groups_ = SIZE_MAX;  // How many a pass admits, even if memory has room for more.

  // In this pass:
  bool admits_groups_ = true;
  bool is_incomplete_ = false;  // A group in memory may have spilled records too.
  size_t absorbed_bytes_ = 0;   // What the table's input would have taken if it had been spilled.
  size_t written_bytes_ = 0;    // What the table's spilled groups have taken.
  bool has_ended_pass_ = false;
  KeyTable::Handle next_ = 0;
};

}  // namespace hll::pg
