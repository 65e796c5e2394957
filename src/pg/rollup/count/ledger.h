// Reads the counts and times of some periods' rows, and presents each period to the rules.
#pragma once

#include "pg/rollup/count/evidence.h"
#include "pg/rollup/count/polled_recount.h"

namespace hll::pg {

// What the ledger knows of an Entry beside what the rules do. The entry's `source` points to it.
struct LedgerRow {
  ItemPointerData place;
  int64 number;
  int64 group_number;  // From 1, and the same at each reading. Bystanders have none.
};

class Ledger {
 public:
  Ledger(const Evidence& evidence, const Periods& periods);

  int64 group_count() const { return group_count_; }

  // Calls `visit(period, key)` for each. What it allocates in the current context is then freed.
  // This can be called again.
  template <typename Visitor>
  void for_each_period(Visitor visit) {
    start_reading();
    while (has_row_) {
      with_scratch_memory([&] {
        NullableDatum key{};
        Period* period = read_period(&key);
        visit(period, key);
      });
    }
  }

  void close();

 private:
  void start_reading();
  void advance();
  Period* read_period(NullableDatum* key);
  Policy policy_for(NullableDatum key) const;
  std::optional<Entry> read_entry() const;
  void describe_leaf(Entry* entry) const;
  bool may_be_duplicate(const Entry& entry) const;

  const Evidence& evidence_;
  const Rollup& rollup_;
  const Survey& survey_;
  PolledLosses polled_;
  Tuplestorestate* rows_;
  TupleTableSlot* row_ = nullptr;  // The next one to be read.
  bool has_row_ = false;
  int64 group_count_ = 0;
};

}  // namespace hll::pg
