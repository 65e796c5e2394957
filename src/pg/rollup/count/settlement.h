// What a refresh would store: the stored rows that are outdated, and the rows that replace them and
// the pending ones. A refresh writes that, and a read shows it.
#pragma once

#include "pg/rollup/count/merge.h"

namespace hll::pg {

// All of it runs under the active snapshot. SPI must be connected, as the owner.
class Settlement {
 public:
  // The times in `distrusted` are counted again, even if nothing is wrong with them.
  Settlement(const Rollup& rollup, const Survey& survey, const TimeSet& distrusted = {},
             const Choice& choice = {}, IfLocked if_locked = IfLocked::kWait);

  // Gives each new row. Then replaced() is complete. Only rows that will be stored need the sets
  // behind their distinct counts.
  enum class Use : uint8_t { kReading, kStoring };
  template <typename Visitor>
  void for_each_new_row(Use use, Visitor visit) {
    run({[](const GroupRow& row, void* visitor) { (*static_cast<Visitor*>(visitor))(row); }, &visit,
         use == Use::kStoring});
  }
  // Settles without keeping any row. Returns the time of the latest event in history, or less than
  // kNullTime if there is none.
  Time history_until();
  const Places& replaced() const { return replaced_; }
  // If it has given up for a locked table, that table. It has then given no row.
  Oid locked_table() const { return locked_table_; }
  const MissedLosses& missed_losses() const { return missed_losses_; }
  bool has_read_source() const { return has_read_source_; }

  // How many periods are ambiguous afterwards, and the first of them as a condition in SQL. That is
  // null without a time key.
  int64 count_ambiguous_periods(const char** first) const;

 private:
  void run(RowSink sink);
  bool attempt(RowSink sink, List** cuts);

  const Rollup& rollup_;
  const Survey& survey_;
  TimeSet doubt_;
  Choice choice_;
  IfLocked if_locked_;
  Oid locked_table_ = InvalidOid;
  Places replaced_;
  bool has_read_source_ = false;
  MissedLosses missed_losses_;
  Periods judged_;
  Periods ambiguous_;  // Among those.
};

// The ways to settle an ambiguous period.
const char* settling_advice(const Rollup& rollup, const char* period);

}  // namespace hll::pg
