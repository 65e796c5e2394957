// Rows on disk, which are read back in batches.
#pragma once

#include "pg/batch/scan/batch_source.h"
#include "pg/batch/scan/row_buffer.h"

extern "C" {
#include "executor/tuptable.h"
#include "utils/tuplestore.h"
}

namespace hll::pg {

// Makes and reads files of one kind of row.
class RowStore final : public BatchSource {
 public:
  explicit RowStore(TupleDesc shape);

  // Gives the row that write() will add.
  TupleTableSlot* take(const Batch& batch, int row);
  // Makes the file if it is null.
  void write(Tuplestorestate** file);

  // The file may be null. It is removed at its end, or by restart().
  void open(Tuplestorestate* file) { file_ = file; }
  bool next(Batch* batch, int most) override;
  void restart() override;

 private:
  MemoryContext context_ = CurrentMemoryContext;
  TupleTableSlot* written_;
  TupleTableSlot* read_;
  RowBuffer rows_;
  Tuplestorestate* file_ = nullptr;
};

}  // namespace hll::pg
