// An expression that spares another the rows whose result it knows.
//
// It knows nothing once its ExprContext has been rescanned, which must happen whenever a parameter
// or a setting may have changed. All the caches of a query share work_mem.
#pragma once

#include "pg/batch/rows/expression.h"

namespace hll::pg {

class Cache : public Expression {
 public:
  Vector evaluate(Batch& batch, Rows rows) final;

 protected:
  Cache(Expr* expression, Expression* uncached, ExprContext* context);

  // Called in memory(), which is new, before the first look-up.
  virtual void start() = 0;
  virtual Vector look_up(Batch& batch, Rows rows) = 0;

  MemoryContext memory() const { return memory_; }
  // How much more all caches may take.
  size_t room() const;
  // Frees memory(), and leaves that many rows to the other expression.
  void pause(int64 rows);
  // Evaluates rows that were not found, into `result_`. Returns whether any result is NULL.
  bool compute(Batch& batch, Rows rows);
  // Copies a result to memory(). False if it is too large to be given for a whole batch of rows.
  bool keep(NullableDatum* result) const;

  Expression* uncached_;
  ExprContext* context_;
  VectorBuffer result_;

 private:
  // A few rows do not repay starting.
  static constexpr int64 kFirstRows = 512;

  static void on_rescan(Datum cache);

  Storage storage_;
  int64 paused_rows_ = kFirstRows;
  MemoryContext memory_ = nullptr;
  bool awaits_rescan_ = false;
};

}  // namespace hll::pg
