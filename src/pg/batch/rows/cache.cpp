#include "pg/batch/rows/cache.h"
#include "pg/support/nodes.h"
#include "pg/support/scratch.h"

extern "C" {
#include "executor/executor.h"
#include "utils/datum.h"
}

namespace hll::pg {
namespace {

MemoryContext parent_of_caches(MemoryContext query) {
  static constexpr const char* kName = "hll caches";
  for (MemoryContext child = query->firstchild; child != nullptr; child = child->nextchild) {
    if (strcmp(child->name, kName) == 0) return child;
  }
  return AllocSetContextCreateInternal(query, kName, ALLOCSET_SMALL_SIZES);
}

}  // namespace

Cache::Cache(Expr* expression, Expression* uncached, ExprContext* context)
    : uncached_(uncached),
      context_(context),
      storage_(Storage::of(exprType(as_node(expression)))) {}

void Cache::on_rescan(Datum cache) {
  auto& self = *reinterpret_cast<Cache*>(DatumGetPointer(cache));
  self.awaits_rescan_ = false;
  self.pause(kFirstRows);
}

void Cache::pause(int64 rows) {
  if (memory_ != nullptr) MemoryContextDelete(memory_);
  memory_ = nullptr;
  paused_rows_ = rows;
}

size_t Cache::room() const {
  const size_t limit = size_t{1024} * work_mem;
  return limit - std::min(MemoryContextMemAllocated(memory_->parent, true), limit);
}

Vector Cache::evaluate(Batch& batch, Rows rows) {
  if (paused_rows_ > 0) {
    paused_rows_ -= rows.count;
    return uncached_->evaluate(batch, rows);
  }
  if (memory_ == nullptr) {
    if (!awaits_rescan_) RegisterExprContextCallback(context_, on_rescan, PointerGetDatum(this));
    awaits_rescan_ = true;
    memory_ = AllocSetContextCreate(parent_of_caches(context_->ecxt_per_query_memory), "hll cache",
                                    ALLOCSET_SMALL_SIZES);
    in_context(memory_, [&] { start(); });
  }
  return look_up(batch, rows);
}

bool Cache::compute(Batch& batch, Rows rows) {
  if (rows.count == 0) return false;
  const Vector computed = uncached_->evaluate(batch, rows);
  result_.take(computed, rows.before(batch.count));
  return computed.nulls != nullptr;
}

bool Cache::keep(NullableDatum* result) const {
  if (storage_.by_value || result->isnull) return true;
  if (storage_.is_large(result->value)) return false;
  in_context(memory_, [&] { result->value = datumCopy(result->value, false, storage_.length); });
  return true;
}

}  // namespace hll::pg
