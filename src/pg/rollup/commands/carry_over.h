// Turns one roll-up's rows into pending rows for another query. The next settlement compares the
// live ones with the table, as after any missed change.
//
// All of this needs SPI, as the new roll-up's owner.
#pragma once

#include "pg/rollup/catalog/state.h"
#include "pg/rollup/commands/old_columns.h"

namespace hll::pg {

class CarryOver {
 public:
  // A tier may leave out some of the old groups, and an altered roll-up may not. `old` must be
  // locked against upkeep. Unless it has just been refreshed, any of its rows may be history.
  CarryOver(const Rollup& old, bool is_refreshed, const Definition& definition, bool is_tier);

  // The stored rows can be copied while writers go on. The pending ones need them to wait. Either
  // fails if the new query would make history untrue.
  void copy_stored_rows(Oid pending, int64 origin);
  void copy_pending_rows(Oid pending, int64 origin);

  // For a tier, which has only the table's rows of those times.
  void report_expired_groups() const;
  RollupState inherited_state() const;

 private:
  void find_conditions();
  const char* column_sql(int index);
  const char* key_sql(int index);
  const char* same_name_sql(int index) const;
  void check_same_name(int index);
  const char* at_old_time_sql(Expr* key, Bookkeeping end) const;
  const char* old_column_sql(int index) const;
  const char* old_rows_sql(Oid table) const;
  bool has_rows(Oid table, const char* condition) const;
  void copy(Oid table, Oid pending, int64 origin);

  const Rollup& old_;
  bool is_refreshed_;
  const Definition& definition_;
  Outline new_outline_;
  Outline old_outline_{};  // Without columns if it is unknown.
  OldColumns old_columns_{old_, old_outline_, definition_, new_outline_};
  Horizon horizon_{};
  Time sealed_until_ = kNullTime;
  bool is_tier_;
  bool has_same_time_ = false;
  bool has_new_source_ = false;

  const char* columns_sql_ = nullptr;
  const char* unknown_columns_ = nullptr;  // Their names.
  const char* condition_sql_ = "true";
  const char* fit_sql_ = "true";    // What each row must meet to lie in one new group.
  const char* misfit_ = nullptr;    // Why that can fail.
  const char* obstacle_ = nullptr;  // Why no row can be carried over.
  bool has_new_periods_ = false;    // The old rows have no time, so live ones cannot be compared.
};

}  // namespace hll::pg
