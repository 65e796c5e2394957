// The latest time that this transaction has deleted in each stretch of one roll-up's source.
//
// A pending row has only the span of its events' times. The rules of history must know how many new
// events are no later than the deleted ones, so a writer keeps those in rows of their own. A
// rollback undoes nothing here: rows that are kept apart needlessly change no result.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

struct LatestDeletions_hash;

class Deletions {
 public:
  // The first is null if there are none yet.
  static Deletions* find(const Rollup& rollup);
  static Deletions& of(const Rollup& rollup);
  // At the transaction's end, which frees their memory.
  static void forget_all();

  explicit Deletions(const Rollup& rollup);

  // Times are compared within each day, or each period if that is shorter.
  int64 stretch_with(Time time) const { return stretch_of(time, stretch_length_); }
  void add(Time time);
  bool has_one_at_or_after(Time time) const;

  // An UPDATE that moves a row to another partition shows as a DELETE, and then an INSERT.
  CommandId moving_command = InvalidCommandId;
  // That of the last statement that retired rows, or 0.
  int64 last_statement = 0;

 private:
  Oid description_;
  Time stretch_length_;
  LatestDeletions_hash* latest_;
};

}  // namespace hll::pg
