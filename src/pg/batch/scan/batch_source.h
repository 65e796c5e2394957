// Where batches come from. To add a way of reading, implement this and choose it in
// plan_source.cpp.
#pragma once

#include "pg/batch/rows/batch.h"

namespace hll::pg {

class BatchSource {
 public:
  // Gives at least one row, or returns false at the end. The batch lasts until the next call. It
  // may lie in the current context, which the source may reset at each call.
  //
  // With `most` at 1, it evaluates nothing that could fail for the rows after the first that it
  // gives.
  virtual bool next(Batch* batch, int most) = 0;

  // Lets go of its pages and files. The plan must be rescanned before it is read again.
  virtual void restart() = 0;

  // For EXPLAIN: whether any of the input is read a page at a time.
  virtual bool reads_pages() const { return false; }
};

}  // namespace hll::pg
