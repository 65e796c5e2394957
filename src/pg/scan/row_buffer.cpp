#include "pg/scan/row_buffer.h"
#include "pg/support/datum.h"
#include "pg/support/scratch.h"

namespace hll::pg {
namespace {

// Copying a longer value costs more than ending the batch with its row.
constexpr size_t kMostCopiedBytes = 2048;

}  // namespace

RowBuffer::RowBuffer(TupleDesc shape)
    : width_(shape->natts),
      copies_(HLL_NEW_CONTEXT("hll rows")),
      storage_(allocate_zeroed<Storage>(width_)),
      buffers_(allocate<VectorBuffer>(current_arena(), width_)),
      columns_(allocate_zeroed<Vector>(width_)) {
  for (int i = 0; i < width_; ++i) {
    storage_[i] = {TupleDescAttr(shape, i)->attlen, TupleDescAttr(shape, i)->attbyval};
  }
  clear();
}

void RowBuffer::clear() {
  MemoryContextReset(copies_);
  for (int i = 0; i < width_; ++i) columns_[i] = buffers_[i].vector(false);
  count_ = 0;
  bytes_ = 0;
}

bool RowBuffer::add(const Datum* values, const bool* nulls) {
  Assert(count_ < kBatchRows);
  const int row = count_++;
  bool is_last = count_ == kBatchRows;
  for (int i = 0; i < width_; ++i) {
    Datum value = values[i];
    const Storage storage = storage_[i];
    buffers_[i].nulls[row] = nulls[i];
    if (nulls[i]) {
      columns_[i].nulls = buffers_[i].nulls;
    } else if (!storage.by_value) {
      const char* data = DatumGetPointer(value);
      const size_t size = storage.size_of(value);
      bytes_ += storage.detoasted_size_of(value);
      is_last = is_last || size > kMostCopiedBytes || bytes_ > kColumnBytes ||
                (storage.length == -1 && points_to_memory(value));
      value = is_last ? MakeExpandedObjectReadOnly(value, false, storage.length)
                      : PointerGetDatum(memcpy(MemoryContextAlloc(copies_, size), data, size));
    }
    buffers_[i].values[row] = value;
  }
  return !is_last;
}

}  // namespace hll::pg
