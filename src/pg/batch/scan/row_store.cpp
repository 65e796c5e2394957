#include "pg/batch/scan/row_store.h"
#include "pg/support/scratch.h"

namespace hll::pg {

RowStore::RowStore(TupleDesc shape)
    : written_(MakeSingleTupleTableSlot(shape, &TTSOpsVirtual)),
      read_(MakeSingleTupleTableSlot(shape, &TTSOpsMinimalTuple)),
      rows_(shape) {}

TupleTableSlot* RowStore::take(const Batch& batch, int row) {
  for (int i = 0; i < written_->tts_tupleDescriptor->natts; ++i) {
    written_->tts_values[i] = batch.columns[i].values[row];
    written_->tts_isnull[i] = batch.columns[i].is_null(row);
  }
  return written_;
}

void RowStore::write(Tuplestorestate** file) {
  // With so little memory it soon goes to disk.
  constexpr int kKilobytes = 16;
  if (*file == nullptr) {
    in_context(context_, [&] { *file = tuplestore_begin_heap(false, false, kKilobytes); });
  }
  tuplestore_putvalues(*file, written_->tts_tupleDescriptor, written_->tts_values,
                       written_->tts_isnull);
}

bool RowStore::next(Batch* batch, int /*most*/) {
  CHECK_FOR_INTERRUPTS();
  rows_.clear();
  in_context(context_, [&] {
    while (file_ != nullptr && tuplestore_gettupleslot(file_, true, false, read_)) {
      slot_getallattrs(read_);
      if (!rows_.add(read_->tts_values, read_->tts_isnull)) return;
    }
    restart();
  });
  *batch = rows_.batch();
  return batch->count > 0;
}

void RowStore::restart() {
  ExecClearTuple(read_);
  if (file_ != nullptr) tuplestore_end(file_);
  file_ = nullptr;
}

}  // namespace hll::pg
