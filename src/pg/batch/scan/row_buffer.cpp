#include "pg/batch/scan/row_buffer.h"
#include "pg/support/scratch.h"
#include "pg/support/varlena.h"

namespace hll::pg {
namespace {

// Copying a longer value costs more than ending the batch with its row.
constexpr size_t kMostCopiedBytes = 2048;

}  // namespace

RowBuffer::RowBuffer(TupleDesc shape, const List* wanted)
    : width_(list_length(wanted)),
      copies_(HLL_NEW_CONTEXT("hll rows")),
      kept_(allocate<Kept>(current_arena(), width_)),
      columns_(allocate_zeroed<Vector>(shape->natts)) {
  for (int i = 0; i < width_; ++i) {
    kept_[i].index = list_nth_int(wanted, i) - 1;
    kept_[i].storage = Storage::of(TupleDescAttr(shape, kept_[i].index));
    last_column_ = std::max(last_column_, list_nth_int(wanted, i));
  }
  clear();
}

void RowBuffer::clear() {
  MemoryContextReset(copies_);
  for (int i = 0; i < width_; ++i) columns_[kept_[i].index] = kept_[i].buffer.vector(false);
  count_ = 0;
  bytes_ = 0;
}

bool RowBuffer::add(const Datum* values, const bool* nulls) {
  Assert(count_ < kBatchRows);
  const int row = count_++;
  bool is_last = count_ == kBatchRows;
  for (int i = 0; i < width_; ++i) {
    auto& [index, storage, buffer] = kept_[i];
    Datum value = values[index];
    buffer.nulls[row] = nulls[index];
    if (nulls[index]) {
      columns_[index].nulls = buffer.nulls;
    } else if (!storage.by_value) {
      const char* data = DatumGetPointer(value);
      const size_t size = storage.size_of(value);
      bytes_ += storage.detoasted_size_of(value);
      is_last = is_last || size > kMostCopiedBytes || bytes_ > kColumnBytes ||
                (storage.length == -1 && points_to_memory(value));
      value = is_last ? MakeExpandedObjectReadOnly(value, false, storage.length)
                      : PointerGetDatum(memcpy(MemoryContextAlloc(copies_, size), data, size));
    }
    buffer.values[row] = value;
  }
  return !is_last;
}

}  // namespace hll::pg
